"""Write numbers for the reader, with the places that they need and no more."""

import math
from collections.abc import Iterable
from datetime import date

import pandas as pd

from crime_weather.lib.wording import counted, spans

MINUS = "\N{MINUS SIGN}"
PERCENT = ["percent", "percent_low", "percent_high"]
CRIMES = ["estimate", "ci_low", "ci_high"]
_MOST_PLACES = 6


def interval(effect: pd.Series, columns: list[str]) -> list[str]:
    """Write an estimate and its interval, signed, to two digits of the interval's width.

    A figure that would round to zero gets more places, since its sign is the result.
    """
    estimate, low, high = effect[columns]
    places = _places(high - low, digits=2)
    return [signed(value, places) for value in (estimate, low, high)]


def signed(value: float, places: int = 2) -> str:
    """Write `value` with its sign, to `places` or else to its first digit."""
    if not round(value, places):
        places = _places(value, digits=1)
    return f"{value:+z,.{places}f}".replace("-", MINUS)


def rate(crimes: float) -> str:
    """Write crimes a day: `654`, `11`, `2.7`, `0.11`."""
    return f"{crimes:,.{_places(crimes, digits=2)}f}"


def degrees(value: float, unit: str) -> str:
    """Write a temperature in whole degrees."""
    return f"{value:z.0f}\N{NO-BREAK SPACE}°{unit}".replace("-", MINUS)


def listed_days(days: Iterable[date], most: int = 4) -> str:
    """Name the longest runs of `days` in order, and count the days that are in none of those."""
    runs = sorted(spans(days), key=lambda run: (run[0] - run[1], -run[0].toordinal()))
    named = (f"{a}" if a == b else f"{a} to {b}" for a, b in sorted(runs[:most]))
    others = sum((last - first).days + 1 for first, last in runs[most:])
    return ", ".join(named) + (f" and {counted(others, 'other day')}" if others else "")


def _places(value: float, digits: int) -> int:
    first_digit = math.floor(math.log10(abs(value))) if value else digits - 1
    return min(max(0, digits - 1 - first_digit), _MOST_PLACES)
