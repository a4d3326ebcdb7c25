"""Reads the trips and the fares, which share one source."""

import re

from crime_weather.flows.taxi.distance import clean_trips
from crime_weather.flows.taxi.schema import FARE_FILES, FARES, TRIP_FILES, TRIPS
from crime_weather.lib.errors import DataError
from crime_weather.lib.schema import table_traits
from crime_weather.steps.inputs import Input, read_clean
from crime_weather.workspace import Workspace


def read_trips(workspace: Workspace) -> Input:
    return _each_once(read_clean(workspace, "taxi_source", TRIPS, clean_trips, siblings=FARE_FILES))


def read_fares(workspace: Workspace) -> Input:
    return _each_once(read_clean(workspace, "taxi_source", FARES, siblings=TRIP_FILES))


def _each_once(given: Input) -> Input:
    """Unpacking a download in its folder would otherwise double every trip."""
    pattern = table_traits(given.schema).file_names
    seen: dict[tuple[str, int], str] = {}
    for table in given.raw.tables:
        named = [part for part in table.name.split("/") if re.search(pattern, part)]
        stem = (named or [table.name])[-1].partition(".")[0]
        twin = seen.setdefault((stem, table.rows), table.name)
        if twin != table.name:
            raise DataError(
                f"{twin} and {table.name} have one name and as many rows, so they look like one "
                "file twice. Keep one of them, or rename the other."
            )
    return given
