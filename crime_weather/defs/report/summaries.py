"""Reduces the merged rows to what the report shows, which does not grow with their number."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.defs.crime.schema import LATITUDES, LONGITUDES
from crime_weather.lib.profile import (
    BatchProfile,
    ColumnProfile,
    describe_columns,
    profile_batch,
)

MAP_CELLS = 100  # Along each side.
MOST_DISTINCT = 5_000


@dataclass(frozen=True)
class BatchSummary:
    by_type: pa.Table
    by_hour: np.ndarray
    by_place: np.ndarray
    profile: BatchProfile


@dataclass(frozen=True)
class Summary:
    # The crimes of each `Date` and `Primary Type`.
    by_type: pd.Series
    # Weekdays from Monday, by hours.
    by_hour: np.ndarray
    # South to north, by west to east.
    by_place: np.ndarray
    profile: list[ColumnProfile]


def summarize_batch(rows: pa.Table) -> BatchSummary:
    by_type = rows.group_by(["Date", "Primary Type"], use_threads=False)
    north, east = _cell(rows["Latitude"], *LATITUDES), _cell(rows["Longitude"], *LONGITUDES)
    return BatchSummary(
        by_type.aggregate([([], "count_all")]),
        _cross_count(pc.day_of_week(rows["Date"]), pc.hour(rows["Time of Crime"]), 7, 24),
        _cross_count(north, east, MAP_CELLS, MAP_CELLS),
        profile_batch(rows, MOST_DISTINCT),
    )


def combine(batches: Sequence[BatchSummary]) -> Summary:
    by_type = pa.concat_tables(batch.by_type for batch in batches).to_pandas(date_as_object=False)
    return Summary(
        by_type.groupby(["Date", "Primary Type"])["count_all"].sum(),
        np.sum([batch.by_hour for batch in batches], axis=0),
        np.sum([batch.by_place for batch in batches], axis=0),
        describe_columns([batch.profile for batch in batches]),
    )


def _cell(degrees: pa.ChunkedArray, lowest: float, highest: float) -> pa.ChunkedArray:
    cells = pc.floor(pc.multiply(pc.subtract(degrees, lowest), MAP_CELLS / (highest - lowest)))
    return pc.min_element_wise(cells.cast(pa.int64()), MAP_CELLS - 1, skip_nulls=False)


def _cross_count(
    row: pa.ChunkedArray, column: pa.ChunkedArray, height: int, width: int
) -> np.ndarray:
    """A null in either is not counted."""
    cells = pc.add(pc.multiply(row, width), column).drop_null().to_numpy()
    return np.bincount(cells, minlength=height * width).reshape(height, width)
