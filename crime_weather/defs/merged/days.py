"""Work with days as numbers since 1970, which is how entries hold them."""

from datetime import date, timedelta

import numpy as np
import pyarrow as pa

from crime_weather.lib.arrays import count_each, look_up
from crime_weather.lib.cleaning.dates import EPOCH
from crime_weather.lib.schema import INTEGER


def day_number(day: date) -> int:
    return (day - EPOCH).days


def day_numbers(days: pa.ChunkedArray) -> np.ndarray:
    return days.cast(INTEGER).to_numpy()


def as_date(number: int | np.integer) -> date:
    return EPOCH + timedelta(int(number))


def rows_by_day(days: np.ndarray) -> dict[date, int]:
    return {as_date(day): rows for day, rows in count_each(days).items()}


def on_days(days: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Mark the days that are among the wanted ones."""
    if not (len(days) and len(wanted)):
        return np.zeros(len(days), bool)
    first = days.min()
    lookup = np.isin(np.arange(first, days.max() + 1), wanted)
    return np.ones(len(days), bool) if lookup.all() else look_up(lookup, days, first)
