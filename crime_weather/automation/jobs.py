"""The jobs."""

import dagster as dg

crime_weather_job = dg.define_asset_job(
    "crime_weather_job",
    dg.AssetSelection.groups("crime_weather"),
    description="Reads, cleans and joins crimes and weather, and publishes the result.",
)
