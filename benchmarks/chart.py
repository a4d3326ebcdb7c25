"""Draws the chart in the docs from the saved results: `python -m benchmarks.chart`."""

import argparse
from pathlib import Path
from statistics import median

from matplotlib.figure import Figure

from benchmarks.contenders import OURS
from benchmarks.results import Table
from crime_weather.defs.report.charts import BLUE, style

SUITES = ["main-real-1.2M", "main-real-8.5M", "taxi-month"]
PEER_COLOUR, FLOOR_COLOUR = "#7b8794", "#cbd2d9"


def draw(tables: list[Table]) -> Figure:
    figure = Figure((8, 6.4), layout="constrained")
    heights = [len(table.results) for table in tables]
    for axes, table in zip(
        figure.subplots(len(tables), height_ratios=heights), tables, strict=True
    ):
        names = [result.name for result in table.results]
        seconds = [median(result.seconds) for result in table.results]
        bars = axes.barh(names, seconds, color=[_colour(name) for name in names])
        axes.bar_label(bars, fmt="%.1f s", padding=4)
        axes.set_title(table.title, loc="left", fontsize=11, fontweight="bold")
        axes.set(xticks=[], xlim=(0, 1.12 * max(seconds)))
        axes.spines["bottom"].set_visible(False)
        axes.invert_yaxis()
    return figure


def _colour(name: str) -> str:
    if name == OURS:
        return BLUE
    return FLOOR_COLOUR if name.startswith("Floor") else PEER_COLOUR


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default="data/bench")
    results = parser.parse_args().folder / "results"
    with style():
        chart = draw([Table.load(results / f"{suite}.json") for suite in SUITES])
        chart.savefig(Path(__file__).parents[1] / "docs/images/performance.png", dpi=110)
