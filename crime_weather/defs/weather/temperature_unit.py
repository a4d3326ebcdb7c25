"""Tell Celsius from Fahrenheit by holding a file's temperatures against Chicago's seasons."""

import re
from collections.abc import Container, Hashable, Mapping

import numpy as np
import pandas as pd

from crime_weather.defs.weather.headers import NOAA
from crime_weather.defs.weather.schema import POSSIBLE_DEGREES, TEMPERATURES
from crime_weather.lib.cleaning.settling import settle
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_array, to_mask
from crime_weather.lib.schema import DOUBLE, SOURCE

UNIT_NAMES = {"C": "Celsius", "F": "Fahrenheit"}

# Chicago's normal daily mean in Celsius is close to a cosine over the year.
YEAR_MEAN, SEASON_SWING, COLDEST_DAY = 10.5, 14.3, 20
ABOVE_MEAN = {"tempmax": 4.5, "tempmin": -4.5, "temp": 0.0}
# How many degrees from normal a winter stretch of so many days can be. These are a few beyond the
# extremes of 2010 to 2024, which include a polar vortex and the heat of March 2012.
STRETCH_DAYS, STRETCH_ANOMALY = (1, 14, 31, 90), (28, 21, 13, 9)
# From a day's lowest to its highest. Tenths of a degree near freezing give themselves away so.
WIDEST_USUAL_RANGE, WIDEST_RANGE = 18, 32
# And from one day to the next, which tells as much where a file has only one temperature.
WIDEST_USUAL_SWING, SWINGS_TO_JUDGE = 12, 6
# A month with fewer days than this is too little to contradict the rest of its file.
DAYS_TO_JUDGE_A_MONTH = 10


def in_whole_units(readings: pd.DataFrame) -> pd.DataFrame:
    """Scale NOAA's raw files, which count tenths of a degree, a millimetre and a metre a second."""
    days, degrees, files = _by_file(readings)
    may_be_raw = to_mask((readings["provider"] == NOAA) & readings["temp_unit"].isna())
    in_tenths = np.zeros(len(readings), bool)
    for rows in files.values():
        in_tenths[rows] = may_be_raw[rows].all() and are_tenths(days[rows], degrees[rows])
    if not in_tenths.any():
        return readings
    scaled = {
        name: readings[name].mask(in_tenths, (readings[name] / 10).astype(readings[name].dtype))
        for name in (*TEMPERATURES, "precip", "windspeed")
    }
    return readings.assign(**scaled, temp_unit=readings["temp_unit"].mask(in_tenths, "C"))


def settle_units(
    readings: pd.DataFrame,
    headers: Mapping[str, Hashable],
    setting: str | None,
    elsewhere: Container[str] = (),
) -> dict[str, str]:
    """Return the unit of each file in `readings`. The files must agree."""
    days, degrees, files = _by_file(readings)
    own = {}
    for name, rows in files.items():
        stated = _stated_unit(name, readings["temp_unit"].iloc[rows])
        # Chicago's seasons say little about another place.
        trusted = (stated or setting) if name in elsewhere else None
        own[name] = trusted or _own_unit(name, days[rows], degrees[rows], stated, setting)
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
    """Return the units in which these could be Chicago's temperatures, bar a few wild ones."""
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
        ranges = celsius[has_range, 0] - celsius[has_range, 1]
        if (ranges > WIDEST_USUAL_RANGE).sum() > max(1, len(ranges) / 2):
            return False
        if len(ranges) and ranges.min() > WIDEST_RANGE:
            return False
        swings = _swings(days, celsius)
        if len(swings) >= SWINGS_TO_JUDGE and np.median(swings) > WIDEST_USUAL_SWING:
            return False
        return bool(plausible.mean() >= 2 / 3 and abs(np.median(anomalies)) <= allowed)

    as_celsius = {"C": degrees, "F": (degrees - 32) / 1.8}
    return [unit for unit, celsius in as_celsius.items() if fits(celsius)]


def are_tenths(days: np.ndarray, degrees: np.ndarray) -> bool:
    """Tell whether these are tenths of a degree Celsius, and nobody's degrees Fahrenheit."""
    if np.nansum(degrees % 1) or fitting_units(days, degrees):
        return False
    lowest, highest = POSSIBLE_DEGREES["F"]
    swings = _swings(days, degrees)
    is_beyond_fahrenheit = (
        ((degrees < lowest) | (degrees > highest)).any()
        or (degrees[:, 0] - degrees[:, 1] > 1.8 * WIDEST_RANGE).any()
        or (len(swings) >= SWINGS_TO_JUDGE and np.median(swings) > 1.8 * WIDEST_USUAL_SWING)
    )
    return bool(is_beyond_fahrenheit) and "C" in fitting_units(days, degrees / 10)


def _swings(days: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """Return how far each temperature is from that of the day before."""
    swings = np.abs(np.diff(degrees, axis=0))[np.abs(np.diff(days).astype(int)) == 1]
    return swings[~np.isnan(swings)]


def _by_file(readings: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    """Return the days, the temperatures and the rows of each file."""
    return (
        to_array(readings["datetime"]).to_numpy(zero_copy_only=False),
        np.column_stack([to_array(readings[name]).cast(DOUBLE) for name in TEMPERATURES]),
        readings.groupby(readings[SOURCE].astype(str), sort=False).indices,
    )


def _stated_unit(name: str, statements: pd.Series) -> str | None:
    units = set(re.findall(r"\b[CF]", " ".join(statements.dropna().unique()).upper()))
    if len(units) > 1:
        raise DataError(
            f"{name}: it says that some temperatures are in Celsius and others in Fahrenheit. "
            "Export it again in one unit."
        )
    return units.pop() if units else None


def _own_unit(
    name: str, days: np.ndarray, degrees: np.ndarray, stated: str | None, setting: str | None
) -> str | None:
    fitting = fitting_units(days, degrees)
    if stated and fitting and stated not in fitting:
        raise DataError(
            f"{name}: it says {UNIT_NAMES[stated]}, but its temperatures fit Chicago's seasons "
            f"only in {UNIT_NAMES[fitting[0]]}. Correct the header, or export it again."
        )
    if len(fitting) == 1:
        _check_two_units(name, days, degrees, fitting[0])
        return fitting[0]
    # A header cannot vouch for temperatures that are not Chicago's in any unit.
    lowest, highest = POSSIBLE_DEGREES.get(setting or "", (np.inf, -np.inf))
    if not fitting and not lowest <= np.nanmin(degrees) <= np.nanmax(degrees) <= highest:
        raise DataError(
            f"{name}: its temperatures, from {np.nanmin(degrees):g} to {np.nanmax(degrees):g}, "
            "fit Chicago's seasons in neither Celsius nor Fahrenheit. They may be another "
            "place's, tenths of a degree or a mix of units. Export whole degrees in one unit."
        )
    return stated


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
