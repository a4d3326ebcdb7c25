"""The main code location."""

import dagster as dg

from crime_weather.lib.startup import frozen_imports

with frozen_imports():
    from crime_weather.assets import crime_weather, report
    from crime_weather.assets.resources import RESOURCES
    from crime_weather.automation.jobs import job_with_triggers
    from crime_weather.automation.watchdogs import alert_on_dead_run, alert_on_stale_data
    from crime_weather.workspace import MAIN_FLOW

defs = dg.Definitions.merge(
    dg.Definitions(
        assets=dg.load_assets_from_modules([crime_weather, report]),
        sensors=[alert_on_dead_run, alert_on_stale_data],
        resources=RESOURCES,
        # The steps use all cores themselves, and a process for each would cost seconds.
        executor=dg.in_process_executor,
    ),
    job_with_triggers(
        MAIN_FLOW,
        "Reads, cleans and joins crimes and weather, and publishes the result.",
        sources=["crime_source", "weather_source"],
        on=True,
    ),
)
