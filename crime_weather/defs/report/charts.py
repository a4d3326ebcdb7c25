"""Draw the report's charts. All are narrow enough to be read on a phone."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.dates import DAILY, AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, StrMethodFormatter

from crime_weather.defs.crime.schema import LATITUDES, LONGITUDES
from crime_weather.defs.report import figures
from crime_weather.defs.report.daily import WEEKDAYS
from crime_weather.defs.report.days import Days
from crime_weather.defs.report.effects import Response
from crime_weather.defs.report.schema import TEMP

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, VERMILION, INK, FAINT = "#0072b2", "#d55e00", "#3a4450", "#e4e7eb"
# It darkens steadily, so it reads in grey too.
SHADES = "YlGnBu"
WIDTH_INCHES = 4.6
SMOOTHED_DAYS = 28
DAYS_BEFORE_FORECAST = 28
LANDMARKS = {
    "The Loop": (-87.629, 41.882),
    "O'Hare": (-87.905, 41.979),
    "Midway": (-87.752, 41.786),
}

_BAND: dict[str, Any] = {"color": VERMILION, "alpha": 0.2, "linewidth": 0}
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
    """Set the style that charts are drawn and saved in."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the text, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def as_svg(figure: Figure) -> str:
    """Return the chart as an element of the page, without a background."""
    text, unsaid = io.StringIO(), dict.fromkeys(["Date", "Creator", "Format", "Type"])
    figure.savefig(text, format="svg", metadata=unsaid, transparent=True)
    return text.getvalue()[text.getvalue().index("<svg") :]


def as_png(figure: Figure) -> bytes:
    """Return the chart as a picture."""
    picture = io.BytesIO()
    figure.savefig(picture, format="png", pil_kwargs={"compress_level": 3})
    return picture.getvalue()


def over_time(days: Days) -> Figure:
    """Draw each day's crimes above its temperature."""
    figure = Figure((WIDTH_INCHES, 3.7))
    panels = figure.subplots(
        2, sharex=True, gridspec_kw=_margins(figure, below=0.5) | {"hspace": 0.12}
    )
    # Missing days become breaks in the lines.
    calendar = days.whole[["crimes", TEMP]].asfreq("D")
    series = [("crimes", "Crimes a day", BLUE), (TEMP, f"°{days.unit}", VERMILION)]
    for axes, (name, label, colour) in zip(panels, series, strict=True):
        values = calendar[name]
        if len(calendar) < 2 * SMOOTHED_DAYS:
            axes.plot(values, ".-", color=colour)
        else:
            alone = values[values.shift(1).isna() & values.shift(-1).isna()].dropna()
            axes.plot(alone.index, alone, ".", color=colour, markersize=3)
            smooth = values.rolling(SMOOTHED_DAYS, center=True, min_periods=1).mean()
            axes.plot(values, color=colour, alpha=0.25, linewidth=0.5)
            axes.plot(smooth.where(values.notna()), color=colour, linewidth=1.6)
        _value_axis(axes, label, ticks=3)
    _date_axis(panels[1], calendar.index[0], calendar.index[-1])
    return figure


def against_temperature(days: Days) -> Figure:
    """Draw each day as a dot, for when there is no model."""
    figure, axes = _chart(3.7)
    axes.plot(days.whole[TEMP], days.whole["crimes"], ".", color=BLUE, alpha=0.8)
    axes.set_xlabel(f"The day's temperature, °{days.unit}")
    _value_axis(axes, "Crimes a day", ticks=5)
    return figure


def response_curve(response: Response, percent_a_degree: float, unit: str) -> Figure:
    """Draw the response to temperature with its interval, and the headline's slope through it."""
    figure, axes = _chart(3.7)
    curve, degrees = response.curve, response.curve.index
    straight = 100 * ((1 + percent_a_degree / 100) ** (degrees - response.median) - 1)
    axes.axhline(0, color=INK, linewidth=0.8)
    axes.fill_between(degrees, curve["percent_low"], curve["percent_high"], **_BAND)
    axes.plot(degrees, straight, "--", color=INK, linewidth=1)
    axes.plot(curve["percent"], color=VERMILION, linewidth=2.2)
    axes.set_xlabel(f"The day's temperature, °{unit}")
    _value_axis(axes, f"Crimes, against a day at {figures.degrees(response.median, unit)}", ticks=6)
    percent = FuncFormatter(lambda y, _: f"{y:+,g}%".replace("-", figures.MINUS) if y else "0")
    axes.yaxis.set_major_formatter(percent)
    return figure


def forecast(days: Days, ahead: pd.DataFrame) -> Figure:
    """Draw the latest whole days, and then the forecast of all crime with its band."""
    figure, axes = _chart(3.7, below=0.35)
    recent = days.whole["crimes"].asfreq("D")[-DAYS_BEFORE_FORECAST:]
    axes.plot(recent, ".-", color=BLUE, linewidth=1.2)
    axes.bar(ahead.index, ahead["high"] - ahead["low"], 1, ahead["low"], **_BAND)
    axes.plot(ahead["crimes"].asfreq("D"), ".-", color=VERMILION, linewidth=1.6)
    axes.use_sticky_edges = False
    _value_axis(axes, "Crimes a day", ticks=5)
    _date_axis(axes, recent.index[0], ahead.index[-1])
    return figure


def by_hour(means: np.ndarray) -> Figure:
    """Shade each hour of each weekday by its mean crimes."""
    figure, axes = _chart(4.3, left=0.55, below=1.3)
    _shade(axes, means, (0, 24, 6.5, -0.5), Normalize(0), "Crimes in the hour, on average", "auto")
    axes.set_yticks(range(7), [name[:3] for name in WEEKDAYS])
    axes.set(xticks=range(0, 25, 3), xlabel="Hour of the day")
    return figure


def density_map(counts: np.ndarray) -> Figure:
    """Shade the city by its crimes."""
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
    """Place the axes by margins in inches, since an automatic layout draws each chart twice."""
    width, height = figure.get_size_inches()
    return {"left": left / width, "right": 0.95, "bottom": below / height, "top": 1 - 0.1 / height}


def _value_axis(axes: Axes, label: str, ticks: int) -> None:
    axes.set_ylabel(label)
    axes.yaxis.set_label_coords(-0.155, 0.5)
    axes.yaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=True))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axes.grid(axis="y")


def _date_axis(axes: Axes, first: pd.Timestamp, last: pd.Timestamp) -> None:
    margin = pd.Timedelta(days=2)
    axes.set_xlim(first - margin, last + margin)
    ticks = AutoDateLocator(minticks=3, maxticks=6)
    ticks.intervald[DAILY] = [1, 2, 7, 14]
    # Each tick names its month. A label for the whole axis would name that of the last tick.
    formats, firsts = ["%Y", "%b", *4 * ["%b %d"]], ["%Y", "%Y", *4 * ["%b %d"]]
    axes.xaxis.set_major_locator(ticks)
    axes.xaxis.set_major_formatter(
        ConciseDateFormatter(ticks, formats=formats, zero_formats=firsts, show_offset=False)
    )


def _shade(
    axes: Axes, values: np.ndarray, extent: Any, norm: Normalize, label: str, aspect: Any
) -> None:
    picture = axes.imshow(values, SHADES, norm, aspect=aspect, interpolation="none", extent=extent)
    figure: Any = axes.figure
    inch = 1 / figure.get_figheight()
    scale = figure.add_axes((0.2, 0.5 * inch, 0.68, 0.12 * inch))
    ticks = MaxNLocator(3, steps=[1, 2, 5, 10])
    bar = figure.colorbar(picture, scale, orientation="horizontal", ticks=ticks, format="{x:,g}")
    bar.set_label(label)
    bar.outline.set_visible(False)
