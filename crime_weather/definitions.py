"""The main code location."""

import dagster as dg

from crime_weather.assets import crime_weather
from crime_weather.assets.resources import RESOURCES
from crime_weather.automation.jobs import crime_weather_job

defs = dg.Definitions(
    assets=dg.load_assets_from_modules([crime_weather]),
    jobs=[crime_weather_job],
    resources=RESOURCES,
    # The steps use all cores themselves, and a process for each would cost seconds.
    executor=dg.in_process_executor,
)
