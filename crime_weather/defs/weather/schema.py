"""Declare a day's weather, as read and as cleaned."""

from functools import partial

import numpy as np
import pandas as pd
from pandera.pandas import Check

from crime_weather.defs.weather.headers import describe_file, name_cells
from crime_weather.lib.frames import to_array, to_mask
from crime_weather.lib.schema import (
    DATE,
    DECIMAL,
    DOUBLE,
    TEXT,
    between,
    column,
    not_negative,
    table,
)

TEMPERATURES = ("tempmax", "tempmin", "temp")
# Well beyond Chicago's records, which are -33 and 43 degrees Celsius.
POSSIBLE_DEGREES = {"C": (-45, 50), "F": (-49, 122)}


def is_possible(days: pd.DataFrame, temperature: str) -> pd.Series:
    degrees = to_array(days[temperature]).cast(DOUBLE).to_numpy(zero_copy_only=False)
    possible = np.ones(len(days), bool)
    for unit, (lowest, highest) in POSSIBLE_DEGREES.items():
        outside = (degrees < lowest) | (degrees > highest)
        if outside.any():
            possible &= ~(outside & to_mask(days["temp_unit"] == unit))
    return pd.Series(possible, days.index)


def minimum_is_lowest(days: pd.DataFrame) -> pd.Series:
    return (days["tempmin"] <= days["tempmax"]).fillna(True).astype(bool)


DAY_COLUMNS = {
    "name": column(TEXT, "The place or station that the weather is for."),
    "datetime": column(
        DATE,
        "The day of the weather.",
        required=True,
        aliases=("DATE",),
        parts=(("year", "month", "day"), ("year", "mo", "da"), ("year", "mo", "dy")),
    ),
    "tempmax": column(
        DECIMAL,
        "The day's highest temperature, in temp_unit.",
        aliases=("Maximum Temperature", "maxt", "TMAX"),
    ),
    "tempmin": column(
        DECIMAL,
        "The day's lowest temperature, in temp_unit.",
        aliases=("Minimum Temperature", "mint", "TMIN"),
    ),
    "temp": column(
        DECIMAL, "The day's mean temperature, in temp_unit.", aliases=("Temperature", "TAVG")
    ),
    "conditions": column(TEXT, "The weather in a few words."),
    "description": column(TEXT, "The weather in a sentence.", length=400),
    "precip": column(
        DOUBLE,
        "Rain and melted snow, in the source's unit: millimetres or inches.",
        not_negative(),
        aliases=("Precipitation", "PRCP"),
    ),
    "snow": column(DOUBLE, "New snow, in the source's unit.", not_negative()),
    "humidity": column(
        DOUBLE, "Relative humidity in percent.", between(0, 100), aliases=("Relative Humidity",)
    ),
    "windspeed": column(
        DOUBLE,
        "In the source's unit: the day's highest where the source has it, and otherwise its mean.",
        not_negative(),
        aliases=("wspd", "AWND"),
    ),
}

WEATHER_READINGS = table(
    "weather",
    "The rows of the weather files, typed, before their unit is known.",
    {
        **DAY_COLUMNS,
        "station": column(TEXT, "The station's code.", auxiliary=True),
        "latitude": column(DOUBLE, "Of the station, in degrees north.", auxiliary=True),
        "longitude": column(DOUBLE, "Of the station, in degrees east.", auxiliary=True),
        "temp_unit": column(TEXT, "The unit that the file states, if it does.", auxiliary=True),
        "provider": column(TEXT, "Whose conventions the file's header shows.", auxiliary=True),
    },
    needs_one_of=TEMPERATURES,
    name_cells=name_cells,
    constants=describe_file,
    read_whole=True,
)

WEATHER = table(
    "Weather",
    "One row for each day with weather, typed and cleaned.",
    {
        **DAY_COLUMNS,
        "temp_unit": column(
            TEXT,
            "The unit of the temperatures.",
            Check.isin(list(POSSIBLE_DEGREES), name="unknown_unit", description="C or F"),
            required=True,
            made_from=TEMPERATURES,
            length=1,
        ),
    },
    *(
        Check(partial(is_possible, temperature=name), name="impossible_temperature")
        for name in TEMPERATURES
    ),
    Check(minimum_is_lowest, name="minimum_above_maximum"),
    indexes=("datetime",),
)

WEATHER_FORECAST = table(
    "WeatherForecast",
    "One row for each day after today that has weather.",
    dict(WEATHER.columns),
    indexes=("datetime",),
)
