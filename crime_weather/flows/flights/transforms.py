"""Joins wait times to flights."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather import Cleaned, Cleaner, DataError, Schema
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
    to_mask,
    to_table,
)


def clean_keyed(text: pd.DataFrame, schema: Schema, day_first: bool) -> Cleaned:
    return Cleaner(text, schema, day_first, {KEY: parse_key}).finish()


@dataclass(frozen=True)
class Matches:
    # Each flight that has a wait time, once.
    flights: pd.DataFrame
    # The entries for the wait times that have no flight.
    waits_alone: pd.DataFrame
    # The entries for the other rows of the flights' files.
    issues: pd.DataFrame


def match_flights(waits: pd.DataFrame, flights: pd.DataFrame) -> Matches:
    """Many to one, and a null key matches nothing."""
    repeated = flights[flights[KEY].notna() & flights[KEY].duplicated(keep=False)]
    copies = repeated[repeated.drop(columns=ORIGIN).duplicated()]
    _check_no_differing(repeated.drop(copies.index))
    flights = flights.drop(copies.index)
    positions = to_array(pc.index_in(to_array(waits[KEY]), to_array(flights[KEY]), skip_nulls=True))
    is_used = np.bincount(positions.drop_null().to_numpy(), minlength=len(flights)) > 0
    unused = flights[~is_used]
    issues = [
        entries(copies, KEY, copies[KEY], "exact_copy", SUPERSEDED),
        entries(unused, KEY, unused[KEY], "no_wait_time", UNMATCHED),
    ]
    alone = waits[to_mask(positions.is_null())]
    no_flight = entries(alone, KEY, alone[KEY], "no_flight", NULLED)
    return Matches(flights[is_used], no_flight, all_entries(issues))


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
    waits: pd.DataFrame, flights: pd.DataFrame, names: dict[str, str], layout: Schema
) -> pd.DataFrame:
    """Left-join a batch, and give the columns that `names` picks their published types."""
    text = {name: to_array(values) for name, values in waits.items()}
    positions = pc.index_in(text[KEY], to_array(flights[KEY]), skip_nulls=True)
    text |= {name: to_array(flights[name]).take(positions) for name in flights.columns.drop(KEY)}
    typed = {f.name: as_type(text[names[f.name]], f.type) for f in arrow_schema(layout)}
    return to_frame(pa.table(typed | {name: text[name] for name in ORIGIN}))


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
