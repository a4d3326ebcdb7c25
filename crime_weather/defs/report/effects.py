"""Estimate how a day's crimes go with its weather, among the days of the same month."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from crime_weather.defs.report import poisson, terms
from crime_weather.defs.report.days import Days, are_enough
from crime_weather.defs.report.schema import ALL_CRIME, EFFECTS, TEMP
from crime_weather.lib.frames import to_frame
from crime_weather.lib.schema import arrow_schema


@dataclass(frozen=True)
class Response:
    """How all crime goes with the temperature, where that need not be a line."""

    # By temperature: `percent`, `percent_low` and `percent_high`, against a day at the `median`.
    curve: pd.DataFrame
    median: float
    # Percent for each degree, below the median and above it.
    slopes: tuple[float, float]
    # Whether the two differ by more than chance.
    bends: bool


def estimate_effects(days: Days) -> pd.DataFrame:
    """Return the rows of `EFFECTS`. There are none if the days are too few or too alike."""
    rows = _effect_rows(days) if are_enough(days.usable) else []
    named = [dict(zip(EFFECTS.columns, row, strict=True)) for row in rows]
    return to_frame(pa.Table.from_pylist(named, arrow_schema(EFFECTS)))


def overall(effects: pd.DataFrame, term: str) -> pd.Series | None:
    """Return the effect on all crime."""
    found = effects[(effects["primary_type"] == ALL_CRIME) & (effects["term"] == term)]
    return None if found.empty else found.iloc[0]


def estimate_response(days: Days) -> Response:
    """Fit the model again, with a curve in place of the temperature's line."""
    usable, seen = days.usable, days.usable[TEMP].to_numpy()
    others = [usable[days.terms[1:]], terms.calendar(usable), terms.season(usable)]
    design = np.column_stack([terms.curve(seen, seen), *others])
    fit = poisson.fit(usable["crimes"].to_numpy(float), design, terms.months(usable))
    coldest, cold, median, warm, warmest = np.quantile(seen, [0.01, 0.05, 0.5, 0.95, 0.99])

    def against_median(degrees: np.ndarray) -> np.ndarray:
        spline = terms.curve(degrees, seen) - terms.curve(np.array([median]), seen)
        return np.pad(spline, [(0, 0), (0, design.shape[1] - spline.shape[1])])

    degrees = np.union1d(np.linspace(coldest, warmest, 60), [median])
    percents = _as_percent(fit.interval(against_median(degrees)))
    # Half of the days can share one temperature, and then that side has no slope.
    distances = np.array([[min(cold - median, -0.1)], [max(warm - median, 0.1)]])
    below, above = against_median(np.array([cold, warm])) / distances
    colder, warmer, (_, low, high) = fit.interval(np.array([below, above, below - above]))
    return Response(
        pd.DataFrame(percents, degrees, ["percent", "percent_low", "percent_high"]),
        median,
        (_as_percent(colder)[0], _as_percent(warmer)[0]),
        bends=cold < median < warm and not low <= 0 <= high,
    )


def _effect_rows(days: Days) -> list[tuple[object, ...]]:
    usable, months = days.usable, terms.months(days.usable)
    design = np.column_stack([usable[days.terms], terms.calendar(usable), terms.season(usable)])
    rows: list[tuple[object, ...]] = []
    for kind, crimes in days.counts.items():
        fit = poisson.fit(crimes.to_numpy(float), design, months)
        if kind == ALL_CRIME and not fit.is_identified(days.terms.index(TEMP)):
            return []
        percents = _as_percent(fit.interval(np.eye(len(days.terms), design.shape[1])))
        rows += [
            (kind, term, *(percents[at] / 100 * crimes.mean()), *percents[at])
            for at, term in enumerate(days.terms)
            if fit.is_identified(at)
        ]
    return rows


def _as_percent(logarithms: np.ndarray) -> np.ndarray:
    return 100 * np.expm1(logarithms)
