"""The dlt peer inside a Dagster asset, as this project's users would run it."""

import dagster as dg

from benchmarks.peers import dlt_merge

crime_weather_merged = dg.asset(name="crime_weather_merged")(dlt_merge.main)
defs = dg.Definitions([crime_weather_merged], executor=dg.in_process_executor)
