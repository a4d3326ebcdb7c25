"""Clean the weather files and reduce them to one row a day."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from crime_weather.defs.weather.headers import GSOD
from crime_weather.defs.weather.place import check_files_agree, places_elsewhere
from crime_weather.defs.weather.schema import (
    TEMPERATURES,
    WEATHER,
    is_possible,
    minimum_is_lowest,
)
from crime_weather.defs.weather.temperature_unit import in_whole_units, settle_units
from crime_weather.lib.audit import NULLED
from crime_weather.lib.cleaning.cleaner import Cleaned, clean_by_schema
from crime_weather.lib.cleaning.issues import all_entries, entries
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_mask
from crime_weather.lib.readers.header import simplified
from crime_weather.lib.schema import ORIGIN, ROW, SOURCE, TEXT, Schema
from crime_weather.lib.wording import excerpt, some_of

_NUMBERS = [*TEMPERATURES, "precip", "snow", "humidity", "windspeed"]
_MEASURED = [*_NUMBERS, "conditions", "description"]
_MOST_JOINED_EXPORTS = 3
# A degree sign or a unit after a number, or GSOD's star on an extreme taken from hourly readings.
_DRESSED = r"^([-+\d.,]+) *(?:\*|°|%|in|mm|mph)$"
_NO_READING = r"^(-9999?([.,][09]*)?|9999|9999?[.,]90*|M|-+)$"
_TRACE = r"^(T|[Tt]race)$"
# GSOD writes 99.99 for no reading, and its older files put a letter after each amount.
_GSOD_RAIN = r"^(?:99[.,]99|([\d.,]+))[A-I]?$"


@dataclass(frozen=True)
class DailyWeather:
    # All of them, since one that loses now may count again when a later file is revised.
    readings: pd.DataFrame
    # Marks the one that counts for each past day.
    counts: np.ndarray
    issues: pd.DataFrame
    forecast_days: int


def clean_readings(text: pd.DataFrame, schema: Schema, day_first: bool) -> Cleaned:
    """Parse a batch of weather rows, knowing the providers' marks for no reading and a trace."""
    is_gsod = to_mask(text["provider"] == GSOD) if "provider" in text else np.zeros(len(text), bool)
    numbers = {}
    for name in text.columns.intersection(_NUMBERS):
        values = text[name].str.strip().str.replace(_DRESSED, r"\1", regex=True)
        values = values.str.replace(_NO_READING, "", regex=True)
        if name in ("precip", "snow"):
            values = values.str.replace(_TRACE, "0", regex=True)
            values = values.mask(is_gsod, values.str.replace(_GSOD_RAIN, r"\1", regex=True))
        numbers[name] = values
    for name in text.columns.intersection(["latitude", "longitude"]):
        # They are only evidence of the place, so another notation is no fault.
        numbers[name] = text[name].where(to_mask(text[name].str.fullmatch(r"[-+\d., ]+")), "")
    return clean_by_schema(text.assign(**numbers), schema, day_first)


def daily_weather(
    readings: pd.DataFrame,
    headers: Mapping[str, Hashable],
    unit: str | None,
    today: date,
    any_place: bool = False,
) -> DailyWeather:
    """Reduce readings to one row a day. The last file that has a temperature for a day wins."""
    readings = readings.astype({SOURCE: pd.ArrowDtype(TEXT)})
    distinct = _one_row_a_day(readings)
    elsewhere = places_elsewhere(readings)
    if elsewhere and not any_place:
        source, place = next(iter(elsewhere.items()))
        raise DataError(
            f"{source}: it is the weather of {place}, which is not in or near Chicago. Export "
            "Chicago's weather, or set CW_ALLOW_ANY_PLACE=1 to use it all the same."
        )
    distinct = in_whole_units(distinct)
    units = distinct[SOURCE].map(settle_units(distinct, headers, unit, elsewhere))
    distinct = distinct.assign(temp_unit=units.astype(pd.ArrowDtype(TEXT)))
    # GSOD's mark for no reading, under a header that was renamed. No day has so many inches.
    unmeasured = to_mask((distinct["precip"] == 99.99) & (distinct["temp_unit"] == "F"))
    checked, issues = _null_impossible(distinct.assign(precip=distinct["precip"].mask(unmeasured)))
    if not any_place:
        check_files_agree(checked[checked["datetime"] <= today])
    checked = checked[[*WEATHER.columns, *ORIGIN]]
    checked = checked.sort_values("datetime", kind="stable", ignore_index=True)
    counts = winning_readings(checked) & to_mask(checked["datetime"] <= today)
    return DailyWeather(checked, counts, issues, int((readings["datetime"] > today).sum()))


def winning_readings(readings: pd.DataFrame) -> np.ndarray:
    """Mark each day's last reading that has a temperature, or else its last."""
    has_temperature = readings[list(TEMPERATURES)].notna().any(axis="columns").to_numpy()
    winners_last = np.argsort(has_temperature, kind="stable")
    wins = np.zeros(len(readings), bool)
    wins[winners_last] = ~readings["datetime"].take(winners_last).duplicated(keep="last")
    return wins


def _one_row_a_day(readings: pd.DataFrame) -> pd.DataFrame:
    """Drop each file's repeats of a day that add nothing, and stop on those that differ."""
    day = [SOURCE, "datetime"]
    distinct = readings.drop_duplicates([*day, *_MEASURED])
    is_empty = distinct[_MEASURED].isna().all(axis="columns")
    distinct = distinct[~(is_empty & distinct.duplicated(day, keep=False))]
    clashing = distinct[distinct.duplicated(day, keep=False)]
    if clashing.empty:
        return distinct
    source, first = clashing.iloc[0][day]
    rows = clashing[(clashing[SOURCE] == source) & (clashing["datetime"] == first)]
    raise DataError(
        f"{source}: {len(rows)} rows give different weather for {first} "
        f"(rows {some_of(rows[ROW], 3)}). {_cause_of_clash(rows)}"
    )


def _cause_of_clash(rows: pd.DataFrame) -> str:
    points = rows["latitude"].astype("string") + ", " + rows["longitude"].astype("string")
    for kind, labels in {
        "places": rows["name"],
        "stations": rows["station"],
        "points": points,
    }.items():
        # `chicago` and `Chicago, IL` are one place.
        towns = {
            simplified(label if kind == "points" else re.sub(r",\D*$", "", label)): label
            for label in labels.dropna()
        }
        if len(towns) > 1:
            return (
                f"They are for several {kind} ({some_of(map(excerpt, towns.values()), 3)}), "
                "which would multiply the crimes. Export one of them."
            )
    if len(rows) > _MOST_JOINED_EXPORTS:
        return "Hourly rows do that: export daily rows, one a day, for one place."
    return (
        "Exports that overlap do that when they are joined. Keep one row a day, or keep the "
        "exports as separate files in one folder, where the last one wins."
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
