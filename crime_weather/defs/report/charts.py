"""Draws the report's charts. All are narrow enough to be read on a phone."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from crime_weather.defs.crime.schema import LATITUDES, LONGITUDES
from crime_weather.defs.report.daily import WEEKDAYS
from crime_weather.defs.report.effects import Study
from crime_weather.defs.report.schema import ALL_CRIME, TEMP
from crime_weather.lib.wording import shortened

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, VERMILION, INK, FAINT = "#0072b2", "#d55e00", "#3a4450", "#e4e7eb"
# It darkens steadily, so it reads in grey too.
SHADES = "YlGnBu"
WIDTH_INCHES = 4.6
SMOOTHED_DAYS = 28
MOST_TYPES = 20
LANDMARKS = {
    "The Loop": (-87.629, 41.882),
    "O'Hare": (-87.905, 41.979),
    "Midway": (-87.752, 41.786),
}

_STYLE: dict[Any, Any] = {
    # Text stays text: it is neither turned into outlines nor read as a formula.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "svg.hashsalt": "crime-weather",
    "font.size": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa5b1",
    "axes.axisbelow": True,
    "grid.color": FAINT,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
}


@contextmanager
def style() -> Iterator[None]:
    """Charts are drawn and saved within this."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the text, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def as_svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
    )
    return text.getvalue()[text.getvalue().index("<svg") :]


def as_png(figure: Figure) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", pil_kwargs={"compress_level": 3})
    return picture.getvalue()


def over_time(study: Study) -> Figure:
    figure = Figure((WIDTH_INCHES, 3.7))
    panels = figure.subplots(
        2, sharex=True, gridspec_kw=_margins(figure, below=0.5) | {"hspace": 0.12}
    )
    # Missing days become breaks in the lines.
    days = study.days.asfreq("D")
    series = [("crimes", "Crimes a day", BLUE), (TEMP, f"°{study.unit}", VERMILION)]
    for axes, (name, label, colour) in zip(panels, series, strict=True):
        values, is_short = days[name], len(days) < 2 * SMOOTHED_DAYS
        if is_short:
            axes.plot(days.index, values, ".-", color=colour)
        else:
            alone = values[values.shift(1).isna() & values.shift(-1).isna()].dropna()
            axes.plot(alone.index, alone, ".", color=colour, markersize=3)
            smooth = values.rolling(SMOOTHED_DAYS, center=True, min_periods=1).mean()
            axes.plot(days.index, values, color=colour, alpha=0.25, linewidth=0.5)
            axes.plot(days.index, smooth.where(values.notna()), color=colour, linewidth=1.6)
        _value_axis(axes, label, ticks=3)
    day = np.timedelta64(2, "D")
    panels[1].set_xlim(days.index[0] - day, days.index[-1] + day)
    panels[1].xaxis.set_major_locator(ticks := AutoDateLocator(minticks=3, maxticks=7))
    panels[1].xaxis.set_major_formatter(ConciseDateFormatter(ticks))
    return figure


def against_temperature(study: Study) -> Figure:
    figure, axes = _chart(3.7)
    days = study.days.dropna(subset=TEMP)
    opacity = float(np.clip(12 / (1 + len(days)) ** 0.5, 0.15, 0.8))
    axes.plot(days[TEMP], days["crimes"], ".", color=BLUE, alpha=opacity, markeredgewidth=0)
    if (effect := study.effect(TEMP)) is not None:
        ends, means = days[TEMP].agg(["min", "max"]), study.usable.mean()
        line = means["crimes"] + effect["estimate"] * (ends - means[TEMP])
        axes.plot(ends, line, color=VERMILION, linewidth=2.2)
    axes.set_xlabel(f"The day's temperature, °{study.unit}")
    _value_axis(axes, "Crimes a day", ticks=5)
    return figure


def by_type(study: Study, term: str, label: str) -> Figure:
    effects = study.effects
    effects = effects[(effects["term"] == term) & (effects["primary_type"] != ALL_CRIME)]
    effects = effects.head(MOST_TYPES)[::-1]
    figure, axes = _chart(0.9 + 0.24 * len(effects), left=2.05)
    places = np.arange(len(effects))
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.hlines(places, effects["ci_low"], effects["ci_high"], color=BLUE, linewidth=2)
    axes.plot(effects["estimate"], places, "o", color=BLUE, markersize=5)
    axes.set_yticks(places, [shortened(name, 24) for name in effects["primary_type"]], fontsize=9)
    axes.set(xlabel=label, ylim=(-0.7, len(effects) - 0.3))
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.spines["left"].set_visible(False)
    axes.tick_params(left=False)
    axes.grid(axis="y")
    return figure


def by_hour(counts: np.ndarray) -> Figure:
    figure, axes = _chart(4.3, left=0.55, below=1.3)
    _shade(axes, counts, (0, 24, 6.5, -0.5), Normalize(0), "Crimes in all", "auto")
    axes.set_yticks(range(7), [name[:3] for name in WEEKDAYS])
    axes.set(xticks=range(0, 25, 3), xlabel="Hour of the day")
    return figure


def density_map(counts: np.ndarray) -> Figure:
    # With few crimes, larger cells show the shape that small ones would lose in noise.
    merged = 1 if counts.sum() > 50_000 else 2
    side = len(counts) // merged
    counts = counts.reshape(side, merged, side, merged).sum(axis=(1, 3))
    stretch = 1 / np.cos(np.radians(np.mean(LATITUDES)))
    kilometres = 111.2 * np.ptp(LATITUDES) / side
    per_km2 = np.ma.masked_equal(counts[::-1], 0) / (kilometres**2 / stretch)

    figure, axes = _chart(5.2, left=0.55, below=1.1)
    label = "Crimes in all, per square kilometre"
    _shade(axes, per_km2, (*LONGITUDES, *LATITUDES), PowerNorm(0.5, 0), label, stretch)
    backing = {"facecolor": "white", "alpha": 0.85, "linewidth": 0, "pad": 1}
    for name, place in LANDMARKS.items():
        axes.plot(*place, "o", color="black", markeredgecolor="white", markersize=5)
        axes.annotate(name, place, (7, -3), textcoords="offset points", fontsize=9, bbox=backing)
    axes.set_xticks(ticks := [-87.9, -87.8, -87.7, -87.6], [f"{-east}°W" for east in ticks])
    axes.set_yticks(ticks := [41.7, 41.8, 41.9, 42.0], [f"{north}°N" for north in ticks])
    axes.set(xlim=(-87.96, -87.5), ylim=(41.63, 42.04))
    return figure


def _chart(height: float, left: float = 0.8, below: float = 0.55) -> tuple[Figure, Axes]:
    figure = Figure((WIDTH_INCHES, height))
    return figure, figure.subplots(gridspec_kw=_margins(figure, left, below))


def _margins(figure: Figure, left: float = 0.8, below: float = 0.55) -> dict[str, float]:
    """In inches. They are stated, since an automatic layout draws each chart twice."""
    width, height = figure.get_size_inches()
    return {"left": left / width, "right": 0.95, "bottom": below / height, "top": 1 - 0.1 / height}


def _value_axis(axes: Axes, label: str, ticks: int) -> None:
    axes.set_ylabel(label)
    axes.yaxis.set_label_coords(-0.155, 0.5)
    axes.yaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=True))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axes.grid(axis="y")


def _shade(
    axes: Axes, values: np.ndarray, extent: Any, norm: Normalize, label: str, aspect: Any
) -> None:
    picture = axes.imshow(values, SHADES, norm, aspect=aspect, interpolation="none", extent=extent)
    figure: Any = axes.figure
    inch = 1 / figure.get_figheight()
    scale = figure.add_axes((0.2, 0.5 * inch, 0.68, 0.12 * inch))
    ticks = MaxNLocator(3, steps=[1, 2, 5, 10], integer=True)
    bar = figure.colorbar(picture, scale, orientation="horizontal", ticks=ticks, format="{x:,.0f}")
    bar.set_label(label)
    bar.outline.set_visible(False)
