"""Joins wait times to flights."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.flows.flights.schema import KEY
from crime_weather.lib.audit import SUPERSEDED, UNMATCHED
from crime_weather.lib.cleaning.cleaner import Cleaned, Cleaner
from crime_weather.lib.cleaning.issues import all_entries, entries
from crime_weather.lib.cleaning.values import parse_key
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_array, to_frame, to_table
from crime_weather.lib.schema import ORIGIN, ROW, SOURCE, Schema
from crime_weather.lib.wording import excerpt


def clean_keyed(text: pd.DataFrame, day_first: bool, schema: Schema) -> Cleaned:
    return Cleaner(text, schema, day_first, {KEY: parse_key}).finish()


@dataclass(frozen=True)
class Matches:
    # Each flight once.
    flights: pd.DataFrame
    # For each wait time, the position of its flight, or null.
    positions: pa.Array
    flights_used: int
    # The entries for the other rows of the flights' files.
    issues: pd.DataFrame


def match_flights(wait_keys: pa.ChunkedArray, flights: pd.DataFrame) -> Matches:
    """Many to one, and a null key matches nothing."""
    repeated = flights[flights[KEY].notna() & flights[KEY].duplicated(keep=False)]
    copies = repeated[repeated.drop(columns=ORIGIN).duplicated()]
    _refuse_differing(repeated.drop(copies.index))
    flights = flights.drop(copies.index)
    positions = to_array(pc.index_in(wait_keys, to_array(flights[KEY]), skip_nulls=True))
    is_used = np.bincount(positions.drop_null().to_numpy(), minlength=len(flights)) > 0
    unused = flights[~is_used]
    issues = [
        entries(copies, KEY, copies[KEY], "exact_copy", SUPERSEDED),
        entries(unused, KEY, unused[KEY], "no_wait_time", UNMATCHED),
    ]
    return Matches(flights, positions, int(is_used.sum()), all_entries(issues))


def flight_columns(waits: Iterable[str], flights: Iterable[str]) -> dict[str, str]:
    """The name that each of the flights' columns takes beside the wait times' own."""
    taken, names = {name.casefold() for name in waits}, {}
    for name in flights:
        if name != KEY:
            names[name] = name
            while names[name].casefold() in taken:
                names[name] += "_flight_info"
            taken.add(names[name].casefold())
    return names


def join_flights(waits: pd.DataFrame, flights: pd.DataFrame, positions: pa.Array) -> pd.DataFrame:
    """A left join, by the positions that `match_flights` found."""
    found = to_table(flights.drop(columns=KEY)).columns
    joined = to_table(waits)
    for name, values in zip(flights.columns.drop(KEY), found, strict=True):
        joined = joined.append_column(name, values.take(positions))
    return to_frame(joined)


def _refuse_differing(distinct: pd.DataFrame) -> None:
    clashing = distinct[distinct[KEY].duplicated(keep=False)]
    if clashing.empty:
        return
    first, second = to_table(clashing[clashing[KEY] == clashing[KEY].iloc[0]][:2]).to_pylist()
    name = next(name for name in first if first[name] != second[name])
    raise DataError(
        f"Flight {excerpt(first[KEY])} is listed twice with different values: {name} is "
        f"{excerpt(str(first[name] or ''))} in {first[SOURCE]}, row {first[ROW]:,}, and "
        f"{excerpt(str(second[name] or ''))} in {second[SOURCE]}, row {second[ROW]:,}. "
        "Keep one of them."
    )
