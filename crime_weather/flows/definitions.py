"""The flows without the main job, for `dagster asset materialize`."""

import dagster as dg

from crime_weather.lib.startup import frozen_imports

with frozen_imports():
    from crime_weather import build_definitions
    from crime_weather.flows import find_flows

    defs = dg.Definitions.merge(
        build_definitions(*find_flows(), main_job=False),
        dg.Definitions(executor=dg.in_process_executor),
    )
