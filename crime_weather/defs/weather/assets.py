"""From the weather files to one clean row for each day."""

from functools import partial

import dagster as dg

from crime_weather import (
    READABLE_CHECK,
    SAMPLE,
    DataError,
    Dataset,
    RawDataset,
    Results,
    RunSettings,
    Source,
    Sources,
    table_spec,
)
from crime_weather.defs.weather.feeds import Noaa, VisualCrossing
from crime_weather.defs.weather.schema import WEATHER, WEATHER_READINGS
from crime_weather.defs.weather.settings import WeatherSettings
from crime_weather.defs.weather.transforms import clean_readings, daily_weather
from crime_weather.lib.checks import FILES_CHECK
from crime_weather.lib.raw import CleanDataset
from crime_weather.lib.specs import parsed_from, raw_spec
from crime_weather.lib.wording import some_of

WEATHER_SOURCE = Source(
    "weather_source",
    "data/WeatherData.csv",
    "The weather: a file, folder or glob; `az://container/path`; `noaa`; or `visualcrossing`.",
    sample=SAMPLE / "WeatherData.csv",
    feeds={"noaa": Noaa, "visualcrossing": VisualCrossing},
    mapping_example="tempmax=hi,tempmin=lo",
    may_be_empty=True,
)


@dg.asset(**raw_spec("raw_weather", WEATHER_READINGS))
def raw_weather(sources: Sources) -> Results:
    """The files in `CW_WEATHER_SOURCE`, with their versions and headers."""
    if sources.should_load(WEATHER_SOURCE):
        yield sources.read(WEATHER_SOURCE, WEATHER_READINGS).result()


@dg.asset(
    **table_spec(
        "formatted_weather",
        WEATHER,
        READABLE_CHECK,
        FILES_CHECK,
        published=False,
        lineage=parsed_from("raw_weather", WEATHER),
    )
)
def formatted_weather(raw_weather: RawDataset, workspace: RunSettings) -> Results:
    """Weather typed and cleaned, with each day once and its unit settled."""
    by_day = partial(_one_row_a_day, workspace, raw_weather.connector.unit)
    days = raw_weather.clean(clean_readings, then=by_day)
    yield days.with_metadata(days.date_range("datetime")).result(READABLE_CHECK, FILES_CHECK)


def _one_row_a_day(run: RunSettings, asked_for: str | None, readings: CleanDataset) -> Dataset:
    """Settle the unit, and hide the readings that are forecasts or that another stands for."""
    if not readings.rows:
        return readings.with_parts(WEATHER, [])
    settings, headers = run.load(WeatherSettings), {t.name: t.cells for t in readings.headers}
    weather = daily_weather(
        readings.to_pandas(origin=True),
        headers,
        asked_for or settings.temp_unit,
        run.today,
        settings.allow_any_place,
    )
    if not weather.counts.any():
        raise DataError(f"{some_of(headers)}: every day is a forecast. Export past weather.")
    if asked_for not in (None, unit := weather.readings["temp_unit"].iloc[0]):
        raise DataError(f"{some_of(headers)}: the feed was asked for {asked_for}, but sent {unit}.")
    typed = readings.with_rows(
        WEATHER, weather.readings, weather.issues, used=readings.rows, action="readings"
    )
    shown = {
        "temperature unit": unit,
        "repeated days": readings.rows - weather.forecast_days - int(weather.counts.sum()),
        "forecast days left out": weather.forecast_days,
    }
    return typed.hiding(~weather.counts).with_metadata(shown)
