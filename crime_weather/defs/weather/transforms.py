"""Cleans the weather files and reduces them to one row a day."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from datetime import date

import pandas as pd

from crime_weather.defs.weather.schema import (
    TEMPERATURES,
    WEATHER,
    WEATHER_READINGS,
    is_possible,
    minimum_is_lowest,
)
from crime_weather.defs.weather.temperature_unit import settle_units
from crime_weather.lib.audit import NULLED
from crime_weather.lib.cleaning.cleaner import Cleaned, clean_by_schema
from crime_weather.lib.cleaning.issues import all_entries, entries
from crime_weather.lib.errors import DataError
from crime_weather.lib.schema import DECIMAL, DOUBLE, ORIGIN, ROW, SOURCE, TEXT, Schema, traits
from crime_weather.lib.wording import excerpt, some_of

_TRACE = {"precip": {"T": "0"}, "snow": {"T": "0"}}


@dataclass(frozen=True)
class DailyWeather:
    days: pd.DataFrame
    issues: pd.DataFrame
    repeated_days: int
    forecast_days: int


def clean_readings(text: pd.DataFrame, schema: Schema, day_first: bool) -> Cleaned:
    """NOAA writes -9999 for no reading, and T for a trace, which it counts as none."""
    text = text.assign(
        **{
            name: text[name].replace({"-9999": "", "-9999.0": "", **_TRACE.get(name, {})})
            for name, column in WEATHER_READINGS.columns.items()
            if name in text and traits(column).type in (DECIMAL, DOUBLE)
        }
    )
    return clean_by_schema(text, schema, day_first)


def daily_weather(
    readings: pd.DataFrame, headers: Mapping[str, Hashable], unit: str | None, today: date
) -> DailyWeather:
    """Where files overlap, the last one that has a temperature for the day wins."""
    readings = readings.astype({SOURCE: pd.ArrowDtype(TEXT)})
    distinct = readings.drop_duplicates([SOURCE, *WEATHER_READINGS.columns])
    _check_several_rows_a_day(distinct)
    units = distinct[SOURCE].map(settle_units(distinct, headers, unit))
    distinct = distinct.assign(temp_unit=units.astype(pd.ArrowDtype(TEXT)))
    past, issues = _null_impossible(distinct[distinct["datetime"] <= today])
    has_temperature = past[list(TEMPERATURES)].notna().any(axis="columns")
    winners_last = past.loc[has_temperature.sort_values(kind="stable").index]
    days = winners_last.drop_duplicates("datetime", keep="last").sort_values("datetime")
    forecasts = int((readings["datetime"] > today).sum())
    return DailyWeather(
        days[[*WEATHER.columns, *ORIGIN]].reset_index(drop=True),
        issues,
        repeated_days=len(readings) - forecasts - len(days),
        forecast_days=forecasts,
    )


def _check_several_rows_a_day(distinct: pd.DataFrame) -> None:
    clashing = distinct[distinct.duplicated([SOURCE, "datetime"], keep=False)]
    if clashing.empty:
        return
    source, day = clashing.iloc[0][[SOURCE, "datetime"]]
    rows = clashing[(clashing[SOURCE] == source) & (clashing["datetime"] == day)]
    places = rows["name"].dropna().unique()
    cause = (
        f"They are for several places ({some_of(map(excerpt, places), 3)}), which would multiply "
        "the crimes. Export one place."
        if len(places) > 1
        else "Hourly rows do that: export daily rows, one a day, for one place."
    )
    raise DataError(
        f"{source}: {len(rows)} rows give different weather for {day} "
        f"(rows {some_of(rows[ROW], 3)}). {cause}"
    )


def _null_impossible(days: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    days, issues = days.copy(), []

    def null(faulty: pd.Series, name: str, rule: str) -> None:
        issues.append(entries(days[faulty], name, days.loc[faulty, name], rule, NULLED))
        days[name] = days[name].mask(faulty)

    for name in TEMPERATURES:
        null(~is_possible(days, name), name, "impossible_temperature")
    reversed_range = ~minimum_is_lowest(days)
    for name in ("tempmax", "tempmin"):
        null(reversed_range, name, "minimum_above_maximum")
    return days, all_entries(issues)
