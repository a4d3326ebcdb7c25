"""The main job alone, for `dagster asset materialize -m crime_weather.definitions`."""

import dagster as dg

from crime_weather.lib.startup import frozen_imports

with frozen_imports():
    from crime_weather import build_definitions

    # The steps use all cores themselves, and a process for each would cost seconds.
    defs = dg.Definitions.merge(
        build_definitions(), dg.Definitions(executor=dg.in_process_executor)
    )
