"""Puts the study's results, and what it had to make do with, into sentences."""

import numpy as np
import pandas as pd

from crime_weather.defs.report.effects import FEWEST_DAYS, Study
from crime_weather.defs.report.schema import TEMP, WET_DAY
from crime_weather.lib.wording import counted

MINUS = "\N{MINUS SIGN}"
MOST_THIN_DAYS = 0.05
DEGREES = {"C": "degree Celsius", "F": "degree Fahrenheit"}


def answer(study: Study) -> str:
    if (effect := study.effect(TEMP)) is not None:
        return _goes_with(f"Each {DEGREES[study.unit]} warmer", effect)
    if study.days[TEMP].isna().all():
        return "Nothing can be estimated: the weather needs temp, or both tempmax and tempmin."
    if len(study.usable) < FEWEST_DAYS:
        trimmed = len(study.trimmed)
        after = f" after {trimmed:,} incomplete ones were trimmed" if trimmed else ""
        return (
            f"There are too few days to estimate anything: {len(study.usable)} with crimes and "
            f"weather{after}, where {FEWEST_DAYS} are needed."
        )
    return "Nothing can be estimated: the weather varies too little, apart from the calendar."


def doubt(study: Study) -> str | None:
    """Thin days between full ones stay in the model, since a few are real. Many are not."""
    thin = int(study.usable["is_thin"].sum())
    if study.effects.empty or thin <= MOST_THIN_DAYS * len(study.usable):
        return None
    return (
        f"{thin:,} of the {len(study.usable):,} days in the model have under a quarter of the "
        "usual crimes. The data looks incomplete, so the estimates are unreliable."
    )


def wet_day_answer(study: Study) -> str | None:
    effect = study.effect(WET_DAY)
    return None if effect is None else _goes_with("Rain or snow", effect)


def caveats(study: Study) -> list[str]:
    notes = []
    if midpoint_days := int(study.usable["is_midpoint"].sum()):
        days = counted(midpoint_days, "day")
        notes.append(
            f"The weather gives no mean temperature (temp) for {days}, "
            "so the midpoint of tempmax and tempmin stands in."
        )
    if study.effect(TEMP) is not None and study.effect(WET_DAY) is None:
        reason = (
            "The weather has no precipitation, or lacks it on too many days"
            if study.days[WET_DAY].isna().any()
            else "The days are all dry or all wet"
        )
        notes.append(f"{reason}, so wet days (wet_day) are left out of the model.")
    if len(study.trimmed):
        notes.append(
            f"Trimmed from the ends as incomplete: {counted(len(study.trimmed), 'day')}, "
            f"before {study.days.index[0].date()} or after {study.days.index[-1].date()}."
        )
    if lacking := len(study.days) - len(study.usable):
        notes.append(
            f"Left out for want of a temperature or of precipitation: {counted(lacking, 'day')}."
        )
    return notes


def figures(effect: pd.Series) -> tuple[str, ...]:
    """The estimate and the ends of its interval, to as many places as the interval supports."""
    width = max(effect["ci_high"] - effect["ci_low"], 0.001)
    places = max(1, -int(np.floor(np.log10(width / 2))))
    numbers = (f"{effect[name]:z,.{places}f}" for name in ("estimate", "ci_low", "ci_high"))
    return tuple(number.replace("-", MINUS) for number in numbers)


def _goes_with(subject: str, effect: pd.Series) -> str:
    estimate, low, high = (number.removeprefix(MINUS) for number in figures(effect))
    direction = "more" if effect["estimate"] >= 0 else "fewer"
    if effect["ci_low"] > 0:
        interval = f"{low} to {high})"
    elif effect["ci_high"] < 0:
        interval = f"{high} to {low})"
    else:
        interval = f"{low} fewer to {high} more), which could be no difference at all"
    return f"{subject} goes with {estimate} {direction} crimes a day (95% interval: {interval}."
