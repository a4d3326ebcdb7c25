"""From the weather files to one clean row for each day."""

import dagster as dg

from crime_weather import (
    READABLE_CHECK,
    SAMPLE,
    DataError,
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
from crime_weather.lib.specs import parsed_from, raw_spec
from crime_weather.lib.wording import some_of

WEATHER_SOURCE = Source(
    "weather_source",
    "data/WeatherData.csv",
    "The weather: the same; or `noaa` or `visualcrossing`.",
    sample=SAMPLE / "WeatherData.csv",
    feeds={"noaa": Noaa, "visualcrossing": VisualCrossing},
    mapping_example="tempmax=hi,tempmin=lo",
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
        published=False,
        lineage=parsed_from("raw_weather", WEATHER),
    )
)
def formatted_weather(raw_weather: RawDataset, workspace: RunSettings) -> Results:
    """Weather typed and cleaned, with each day once and its unit settled."""
    settings, asked_for = workspace.load(WeatherSettings), raw_weather.connector.unit
    readings = raw_weather.clean(clean_readings)
    headers = {table.name: table.cells for table in raw_weather.tables}
    weather = daily_weather(
        readings.to_pandas(origin=True),
        headers,
        asked_for or settings.temp_unit,
        workspace.today,
        settings.allow_any_place,
    )
    if weather.days.empty:
        raise DataError(f"{some_of(headers)}: every day is a forecast. Export past weather.")
    if asked_for not in (None, unit := weather.days["temp_unit"].iloc[0]):
        raise DataError(f"{some_of(headers)}: the feed was asked for {asked_for}, but sent {unit}.")
    days = readings.with_rows(
        WEATHER, weather.days, weather.issues, used=readings.rows, action="readings"
    )
    shown = {
        **days.date_range("datetime"),
        "temperature unit": unit,
        "repeated days": weather.repeated_days,
        "forecast days left out": weather.forecast_days,
    }
    yield readings.check_readable(days).with_metadata(shown).result(READABLE_CHECK)
