"""Wire the main job's assets, sources and settings into one flow."""

import dagster as dg

from crime_weather import Flow
from crime_weather.defs.crime import assets as crime
from crime_weather.defs.crime.feed import PortalSettings
from crime_weather.defs.crime.settings import CrimeSettings
from crime_weather.defs.merged import assets as merged
from crime_weather.defs.merged.alerts import alert_on_stale_data
from crime_weather.defs.merged.settings import LoadSettings
from crime_weather.defs.report import assets as report
from crime_weather.defs.weather import assets as weather
from crime_weather.defs.weather.settings import WeatherSettings
from crime_weather.lib.triggers import alert_on_dead_run

FLOW = Flow(
    "crime_weather",
    "Reads, cleans and joins crimes and weather, and publishes the result.",
    assets=[
        crime.raw_crime,
        weather.raw_weather,
        crime.formatted_crime,
        weather.formatted_weather,
        merged.crime_weather_merged,
        report.daily_crime_weather,
        report.crime_forecast,
        report.crime_weather_report,
    ],
    sources=[crime.CRIME_SOURCE, weather.WEATHER_SOURCE],
    settings=[CrimeSettings, PortalSettings, WeatherSettings, LoadSettings],
    starts_on=True,
)
WATCHDOGS = dg.Definitions(sensors=[alert_on_dead_run, alert_on_stale_data])
