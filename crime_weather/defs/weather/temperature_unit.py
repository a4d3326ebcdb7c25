"""Tells Celsius from Fahrenheit by holding a file's temperatures against Chicago's seasons."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from crime_weather.defs.weather.schema import POSSIBLE_DEGREES, TEMPERATURES
from crime_weather.lib.cleaning.settling import settle
from crime_weather.lib.errors import DataError
from crime_weather.lib.schema import SOURCE

UNIT_NAMES = {"C": "Celsius", "F": "Fahrenheit"}

# Chicago's normal daily mean in Celsius is close to a cosine over the year.
YEAR_MEAN, SEASON_SWING, COLDEST_DAY = 10.5, 14.3, 20
ABOVE_MEAN = {"tempmax": 4.5, "tempmin": -4.5, "temp": 0.0}
# How many degrees from normal a winter stretch of so many days can be. These are a few beyond the
# extremes of 2010 to 2024, which include a polar vortex and the heat of March 2012.
STRETCH_DAYS, STRETCH_ANOMALY = (1, 14, 31, 90), (28, 21, 13, 9)
# From a day's lowest to its highest. Tenths of a degree near freezing give themselves away so.
WIDEST_USUAL_RANGE = 18
# A month with fewer days than this is too little to contradict the rest of its file.
DAYS_TO_JUDGE_A_MONTH = 10


def settle_units(
    readings: pd.DataFrame, headers: Mapping[str, Hashable], setting: str | None
) -> dict[str, str]:
    """The unit of each file in `readings`. The files must agree."""
    days = readings["datetime"].to_numpy("datetime64[D]")
    degrees = readings[list(TEMPERATURES)].astype("float64").to_numpy()
    files = readings.groupby(readings[SOURCE].astype(str), sort=False).indices
    own = {
        name: _own_unit(name, days[rows], degrees[rows], setting) for name, rows in files.items()
    }
    settled = settle(own, headers, setting)
    for name, unit in settled.items():
        if unit is None and not np.isnan(degrees[files[name]]).all():
            raise DataError(
                f"{name}: its temperatures fit the season in both Celsius and Fahrenheit. "
                "Set CW_TEMP_UNIT=C or CW_TEMP_UNIT=F."
            )
    examples = {unit: name for name, unit in settled.items() if unit}
    if np.isnan(degrees).all():
        raise DataError(f"{', '.join(files)}: no row has a temperature. Export the weather again.")
    if len(examples) > 1:
        raise DataError(
            f"The weather files differ in unit: {examples['C']} is in Celsius and "
            f"{examples['F']} in Fahrenheit. Export them all in one unit."
        )
    return dict.fromkeys(files, examples.popitem()[0])


def fitting_units(days: np.ndarray, degrees: np.ndarray) -> list[str]:
    """The units in which these could be Chicago's temperatures. A few wild values are allowed."""
    day_of_year = (days - days.astype("datetime64[Y]")).astype(int)
    winter = np.cos(2 * np.pi * (day_of_year - COLDEST_DAY) / 365.25)[:, np.newaxis]
    normal = YEAR_MEAN - SEASON_SWING * winter + [ABOVE_MEAN[name] for name in TEMPERATURES]
    measured = ~np.isnan(degrees)
    if not measured.any():
        return list(UNIT_NAMES)
    allowed = np.interp(measured.any(axis=1).sum(), STRETCH_DAYS, STRETCH_ANOMALY)
    # High summer strays only two thirds as far.
    restlessness = np.minimum(1, 1 + winter / 3)

    has_range = measured[:, 0] & measured[:, 1]

    def fits(celsius: np.ndarray) -> bool:
        anomalies = ((celsius - normal) / restlessness)[measured]
        plausible = np.abs(anomalies) <= max(STRETCH_ANOMALY)
        too_wide = celsius[has_range, 0] - celsius[has_range, 1] > WIDEST_USUAL_RANGE
        if too_wide.sum() > max(1, has_range.sum() / 2):
            return False
        return bool(plausible.mean() >= 2 / 3 and abs(np.median(anomalies)) <= allowed)

    as_celsius = {"C": degrees, "F": (degrees - 32) / 1.8}
    return [unit for unit, celsius in as_celsius.items() if fits(celsius)]


def _own_unit(name: str, days: np.ndarray, degrees: np.ndarray, setting: str | None) -> str | None:
    fitting = fitting_units(days, degrees)
    if len(fitting) == 1:
        _check_two_units(name, days, degrees, fitting[0])
        return fitting[0]
    lowest, highest = POSSIBLE_DEGREES.get(setting or "", (np.inf, -np.inf))
    if not fitting and not lowest <= np.nanmin(degrees) <= np.nanmax(degrees) <= highest:
        raise DataError(
            f"{name}: its temperatures, from {np.nanmin(degrees):g} to {np.nanmax(degrees):g}, "
            "fit Chicago's seasons in neither Celsius nor Fahrenheit. They may be tenths of a "
            "degree, as in NOAA's raw files, or a mix of units. Export whole degrees in one unit."
        )
    return None


def _check_two_units(name: str, days: np.ndarray, degrees: np.ndarray, unit: str) -> None:
    months = days.astype("datetime64[M]")
    for month, size in zip(*np.unique(months, return_counts=True), strict=True):
        if size < DAYS_TO_JUDGE_A_MONTH:
            continue
        fitting = fitting_units(days[months == month], degrees[months == month])
        if fitting and unit not in fitting:
            raise DataError(
                f"{name}: most of it is in {UNIT_NAMES[unit]}, but {month} is in "
                f"{UNIT_NAMES[fitting[0]]}. Export it again in one unit."
            )
