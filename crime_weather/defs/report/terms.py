"""Turn days into the model's terms: a row for each day, and a column for each term."""

import numpy as np
import pandas as pd

# Where the temperature's curve may bend, as shares of the days that are colder.
_KNOTS = [0, 0.1, 0.5, 0.9, 1]
_FRIDAY, _DECEMBER, _CHRISTMAS_EVE = 4, 12, 24


def months(days: pd.DataFrame) -> np.ndarray:
    """Number each day's month, so that the same month of two years differs."""
    return (12 * days.index.year + days.index.month).to_numpy()


def calendar(days: pd.DataFrame) -> np.ndarray:
    """Flag the weekday, each holiday, the year's last week and the 1st of the month.

    Crimes of unknown date are booked on the 1st.
    """
    dates, holiday = days.index, days["holiday"].cat.codes.to_numpy()
    return np.column_stack(
        [
            dates.day_of_week.to_numpy()[:, None] == np.arange(7),
            holiday[:, None] == np.unique(holiday[holiday >= 0]),
            (dates.month == _DECEMBER) & (dates.day >= _CHRISTMAS_EVE),
            dates.day == 1,
        ]
    ).astype(float)


def season(days: pd.DataFrame) -> np.ndarray:
    """Return yearly and half-yearly waves.

    The season moves within a month too: late April is warmer than early April, and lighter.
    """
    angles = np.outer(days.index.day_of_year, [1, 2]) * 2 * np.pi / 365.25
    return np.column_stack([np.sin(angles), np.cos(angles)])


def curve(degrees: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Return a linear spline of `degrees`, which is flat beyond the temperatures `seen`."""
    knots = np.unique(np.quantile(seen, _KNOTS))
    return np.column_stack([np.interp(degrees, knots, peak) for peak in np.eye(len(knots))])


def warm_weekend(days: pd.DataFrame, degrees: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Let the temperature count for more, or less, on Saturday and Sunday."""
    warmth = (degrees.clip(seen.min(), seen.max()) - seen.mean()) / (np.ptp(seen) or 1)
    return warmth * (days.index.day_of_week > _FRIDAY)


def amount(fallen: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Return the root of rain or snow as a share of the most `seen`, whatever its unit."""
    most = np.nan_to_num(seen).max()
    return np.sqrt(fallen.clip(max=most) / most) if most else np.zeros(len(fallen))
