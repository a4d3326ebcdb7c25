"""Pairs trips with fares, one to one, and totals the pairs.

Rows are first cut down to what the totals need, with hashes in place of their long keys.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather import DATE
from crime_weather.flows.taxi.schema import KEY, VENDOR_TOTALS
from crime_weather.toolkit import (
    HASH,
    ORIGIN,
    SUPERSEDED,
    UNMATCHED,
    all_entries,
    arrow_schema,
    counted_entries,
    entries,
    row_hashes,
    to_array,
    to_frame,
    to_mask,
    to_table,
)

TRIP_MEASURES = ["vendor_id", "passenger_count", "trip_time_in_secs", "trip_distance"]
FARE_MEASURES = ["total_amount"]
# Floats add whole numbers exactly, so miles are added in these steps.
STEPS_PER_MILE = 10_000
_SUMMED = [*TRIP_MEASURES[1:], *FARE_MEASURES, "pairs"]


@dataclass(frozen=True)
class Paired:
    sums: pd.DataFrame
    trip_issues: pd.DataFrame
    fare_issues: pd.DataFrame


def slim(rows: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    """In order of `day`, which is null, and last, where a part of the key is blank."""
    table = to_table(rows)
    key = row_hashes(table.select(list(KEY)))
    whole_key = to_mask(rows[list(KEY)].notna().all(axis="columns"))
    day = pc.if_else(whole_key, table["pickup_datetime"].cast(DATE), None)
    slimmed = table.select([*measures, *ORIGIN])
    for name, values in {"key": key, "content": table[HASH], "day": day}.items():
        slimmed = slimmed.append_column(name, values)
    return to_frame(slimmed.sort_by("day"))


def pair(trips: pd.DataFrame, fares: pd.DataFrame) -> Paired:
    """A copy of a row is superseded. Other rows that share a key pair off in the input's order."""
    (trips, trip_keys, trip_copies), (fares, fare_keys, fare_copies) = map(_keyed, (trips, fares))
    partners = pd.Index(fare_keys).get_indexer(trip_keys)
    has_fare = (partners >= 0) & to_mask(trips["day"].notna())
    has_trip = np.zeros(len(fares), bool)
    has_trip[partners[has_fare]] = True

    matched = to_table(trips[TRIP_MEASURES]).filter(has_fare)
    steps = pc.round(pc.multiply(matched["trip_distance"], STEPS_PER_MILE))
    matched = (
        matched.drop_columns("trip_distance")
        .append_column("trip_distance", steps)
        .append_column("total_amount", to_array(fares["total_amount"]).take(partners[has_fare]))
        .append_column("pairs", pa.repeat(1, len(matched)))
    )
    return Paired(
        add_up(to_frame(matched)),
        _issues(trip_copies, trips[~has_fare], "no_fare"),
        _issues(fare_copies, fares[~has_trip], "no_trip"),
    )


def add_up(sums: pd.DataFrame) -> pd.DataFrame:
    """One row for each vendor. A null adds nothing."""
    skipping_nulls = pc.ScalarAggregateOptions(min_count=0)
    by_vendor = to_table(sums).group_by("vendor_id", use_threads=False)
    totals = by_vendor.aggregate([(name, "sum", skipping_nulls) for name in _SUMMED])
    return to_frame(totals.rename_columns(["vendor_id", *_SUMMED]).sort_by("vendor_id"))


def vendor_totals(sums: pd.DataFrame) -> pd.DataFrame:
    totals = add_up(sums).drop(columns="pairs")
    totals["trip_distance"] /= STEPS_PER_MILE
    layout = arrow_schema(VENDOR_TOTALS)
    return to_frame(to_table(totals).rename_columns(layout.names).cast(layout))


def _keyed(rows: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame]:
    """The rows that are no copies, a key for each that counts its repeats, and the copies."""
    keys = pd.Series(rows["key"].to_numpy(np.uint64))
    if not keys.duplicated().any():
        return rows, keys.to_numpy(), rows[:0]
    contents = rows["content"].to_numpy(np.uint64)
    is_copy = pd.DataFrame({"key": keys, "content": contents}).duplicated().to_numpy()
    keys = keys[~is_copy]
    repeat = keys.groupby(keys, sort=False).cumcount().to_numpy(np.uint64)
    return rows[~is_copy], keys.to_numpy() + repeat, rows[is_copy]


def _issues(copies: pd.DataFrame, alone: pd.DataFrame, rule: str) -> pd.DataFrame:
    return all_entries(
        [
            entries(copies, None, pa.nulls(len(copies)), "exact_copy", SUPERSEDED),
            counted_entries(alone, "pickup_datetime", rule, UNMATCHED, by="day"),
        ]
    )
