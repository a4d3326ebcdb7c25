"""From raw weather to one clean row for each day."""

from crime_weather.defs.weather.schema import WEATHER, WEATHER_READINGS
from crime_weather.defs.weather.transforms import clean_readings, daily_weather
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_frame
from crime_weather.lib.wording import some_of
from crime_weather.staging import Manifest, digest
from crime_weather.steps.cache import Cache, made_from, stage_issues, stage_rows
from crime_weather.steps.cleansing import CleansedParts, check_misread_files, cleanse
from crime_weather.steps.reading import RawManifest
from crime_weather.workspace import Workspace


class WeatherManifest(Manifest):
    repeated_days: int
    forecast_days: int


def format_weather(workspace: Workspace, asset: str, raw: RawManifest) -> WeatherManifest:
    settings, cache = workspace.settings, Cache(workspace, asset)
    readings = cleanse(
        cache,
        raw,
        WEATHER_READINGS,
        clean_readings,
        day_first=settings.day_first,
        batch_bytes=settings.batch_bytes,
    )
    headers = {table.name: table.header for table in raw.tables}
    all_readings = to_frame(cache.stage.read_all(readings.parts))
    asked_for = workspace.source("weather_source").temp_unit
    weather = daily_weather(all_readings, headers, asked_for or settings.temp_unit, workspace.today)
    if weather.days.empty:
        raise DataError(f"{some_of(headers)}: every day is a forecast. Export past weather.")
    unit = weather.days["temp_unit"].iloc[0]
    if asked_for not in (None, unit):
        raise DataError(f"{some_of(headers)}: the feed was asked for {asked_for}, but sent {unit}.")

    key = digest(readings.parts, unit, weather.forecast_days)
    outcome = CleansedParts(
        parts=stage_rows(cache.stage, key, weather.days, WEATHER),
        issues=readings.issues + stage_issues(cache.stage, key, weather.issues),
        filled=readings.filled,
    )
    check_misread_files(cache.stage, raw, outcome)
    return cache.finish(
        WeatherManifest,
        **made_from([raw], outcome),
        repeated_days=weather.repeated_days,
        forecast_days=weather.forecast_days,
    )
