"""Pairs trips with fares, one to one, and totals the pairs.

Nearly every key comes once on each side, and those rows need never meet: each side is summed by
its own vendor. Only rows with other keys, the odd ones, are paired off.
"""

from collections.abc import Iterable
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather import DATE
from crime_weather.flows.taxi.schema import KEY, VENDOR_TOTALS
from crime_weather.toolkit import (
    HASH,
    SUPERSEDED,
    UNMATCHED,
    all_entries,
    arrow_schema,
    counted_entries,
    decoded,
    entries,
    repeats_in,
    row_hashes,
    to_frame,
    to_mask,
    to_table,
)

TRIP_MEASURES = ["passenger_count", "trip_time_in_secs", "trip_distance"]
FARE_MEASURES = ["total_amount"]
# Floats add whole numbers exactly, so miles are added in these steps.
STEPS_PER_MILE = 10_000
# The hash of every key that has a blank in it.
_NO_KEY = np.uint64(0)


def by_day(rows: pa.Table, columns: list[str]) -> pa.Table:
    """The columns, a hash as `key`, and `day`, in order. A blank in the key leaves `day` null."""
    key = rows.select(list(KEY))
    is_whole = reduce(pc.and_, (part.is_valid() for part in key.columns))
    hashes = pc.if_else(is_whole, row_hashes(key), _NO_KEY)
    day = pc.if_else(is_whole, rows["pickup_datetime"].cast(DATE), None)
    slim = rows.select(columns).append_column("key", hashes).append_column("day", day)
    return slim.sort_by("day")


def odd_keys(trips: np.ndarray, fares: np.ndarray) -> np.ndarray:
    """The keys that are blank, or do not come once among the trips and once among the fares."""
    repeated = map(repeats_in, (trips, fares))
    return np.concatenate([np.setxor1d(trips, fares, assume_unique=True), *repeated, [_NO_KEY]])


def left_out(trips: pd.DataFrame, fares: pd.DataFrame) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """For the trips and then the fares, the `position` of rows in no pair, and their entries.

    A copy of a row is superseded. Other rows that share a key pair off in the input's order.
    """
    (trips, trip_keys, trip_copies), (fares, fare_keys, fare_copies) = map(_keyed, (trips, fares))
    has_fare = np.isin(trip_keys, fare_keys) & to_mask(trips["day"].notna())
    has_trip = np.isin(fare_keys, trip_keys[has_fare])
    return [
        _with_entries(trip_copies, trips[~has_fare], "no_fare"),
        _with_entries(fare_copies, fares[~has_trip], "no_trip"),
    ]


def in_steps(rows: pa.Table) -> pa.Table:
    if (at := rows.schema.get_field_index("trip_distance")) < 0:
        return rows
    return rows.set_column(at, "trip_distance", pc.round(pc.multiply(rows[at], STEPS_PER_MILE)))


def add_up(rows: pa.Table) -> pa.Table:
    """One row for each vendor, whose column is the first. A null adds nothing."""
    vendor, *summed = rows.column_names
    skipping_nulls = pc.ScalarAggregateOptions(min_count=0)
    by_vendor = rows.group_by(vendor, use_threads=False)
    totals = by_vendor.aggregate([(name, "sum", skipping_nulls) for name in summed])
    return decoded(totals).rename_columns(rows.column_names).sort_by(vendor)


def vendor_totals(sums: Iterable[pa.Table]) -> pd.DataFrame:
    """Add up the sums of the paired trips, and after them those of the paired fares."""
    totals = to_frame(add_up(pa.concat_tables(sums, promote_options="default")))
    totals["trip_distance"] /= STEPS_PER_MILE
    layout = arrow_schema(VENDOR_TOTALS)
    return to_frame(to_table(totals).rename_columns(layout.names).cast(layout))


def _keyed(rows: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame]:
    """The rows that are no copies, a key for each that counts its repeats, and the copies."""
    keys = pd.Series(rows["key"].to_numpy(np.uint64))
    contents = rows[HASH].to_numpy(np.uint64)
    is_copy = pd.DataFrame({"key": keys, "content": contents}).duplicated().to_numpy()
    keys = keys[~is_copy]
    repeat = keys.groupby(keys, sort=False).cumcount().to_numpy(np.uint64)
    return rows[~is_copy], keys.to_numpy() + repeat, rows[is_copy]


def _with_entries(
    copies: pd.DataFrame, alone: pd.DataFrame, rule: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    issues = [
        entries(copies, None, pa.nulls(len(copies)), "exact_copy", SUPERSEDED),
        counted_entries(alone, "pickup_datetime", rule, UNMATCHED, by="day"),
    ]
    return pd.concat([copies[["position"]], alone[["position"]]]), all_entries(issues)
