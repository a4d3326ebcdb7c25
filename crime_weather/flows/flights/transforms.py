"""Joins wait times to flights."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from crime_weather import Cleaned, Cleaner, DataError, Schema
from crime_weather.flows.flights.key_index import KeyIndex
from crime_weather.flows.flights.lossless import as_type
from crime_weather.flows.flights.schema import KEY
from crime_weather.toolkit import (
    NULLED,
    ORIGIN,
    ROW,
    SOURCE,
    SUPERSEDED,
    UNMATCHED,
    all_entries,
    arrow_schema,
    entries,
    excerpt,
    parse_key,
    to_array,
    to_frame,
    to_table,
)


def clean_keyed(text: pd.DataFrame, schema: Schema, day_first: bool) -> Cleaned:
    return Cleaner(text, schema, day_first, {KEY: parse_key}).finish()


@dataclass(frozen=True)
class Matches:
    # The number of flights that have a wait time.
    used: int
    # The entries for the wait times that have no flight.
    waits_alone: pd.DataFrame
    # The entries for the other rows of the flights' files.
    issues: pd.DataFrame


def match_flights(waits: Iterable[pa.Table], flights: pd.DataFrame, keys: KeyIndex) -> Matches:
    """Many to one, and a null key matches nothing."""
    repeated = flights[keys.is_repeated]
    copies = repeated[repeated.drop(columns=ORIGIN).duplicated()]
    _check_no_differing(repeated.drop(copies.index))
    is_used, no_flight = np.zeros(len(flights), bool), []
    for batch in waits:
        positions = keys.positions(to_array(batch[KEY]))
        is_used[positions.drop_null().to_numpy()] = True
        alone = to_frame(batch.filter(positions.is_null()))
        no_flight.append(entries(alone, KEY, alone[KEY], "no_flight", NULLED))
    # Of a flight and its copies, the first is the one that matches.
    unused = flights[~is_used].drop(copies.index)
    issues = [
        entries(copies, KEY, copies[KEY], "exact_copy", SUPERSEDED),
        entries(unused, KEY, unused[KEY], "no_wait_time", UNMATCHED),
    ]
    return Matches(int(is_used.sum()), all_entries(no_flight), all_entries(issues))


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


def join_flights(
    waits: pd.DataFrame,
    keys: KeyIndex,
    flights: dict[str, pa.Array],
    names: dict[str, str],
    layout: Schema,
) -> pd.DataFrame:
    """Left-join a batch. `flights` has their published columns, in the order of their `keys`."""
    positions = keys.positions(to_array(waits[KEY]))
    joined = {name: to_array(waits[name]) for name in ORIGIN}
    for field in arrow_schema(layout):
        if field.name in flights:
            joined[field.name] = flights[field.name].take(positions)
        else:
            joined[field.name] = as_type(to_array(waits[names[field.name]]), field.type)
    return to_frame(pa.table(joined))


def _check_no_differing(distinct: pd.DataFrame) -> None:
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
