"""A floor: five assets that do nothing, after importing the modules that LIBRARIES lists."""

import os
from importlib import import_module
from pathlib import Path

import dagster as dg

for library in Path(os.environ["LIBRARIES"]).read_text().split():
    import_module(library)

UPSTREAM = {
    "raw_crime": [],
    "raw_weather": [],
    "formatted_crime": ["raw_crime"],
    "formatted_weather": ["raw_weather"],
    "crime_weather_merged": ["formatted_crime", "formatted_weather"],
}


def nothing() -> None:
    pass


defs = dg.Definitions(
    [dg.asset(name=name, deps=deps)(nothing) for name, deps in UPSTREAM.items()],
    executor=dg.in_process_executor,
)
