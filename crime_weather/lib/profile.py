"""Describes each column: its nulls, its distinct values, its range and its commonest values."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.lib.schema import INTERNAL, type_name

COMMONEST = 3


@dataclass(frozen=True)
class _Values:
    filled: int
    extremes: pa.Array
    # Each value with its count, or None if there are too many.
    counts: pa.Table | None


@dataclass(frozen=True)
class BatchProfile:
    rows: int
    columns: dict[str, _Values]


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    type: str
    nulls: int
    distinct: int | None
    lowest: object
    highest: object
    commonest: list[tuple[object, int]]


def profile_batch(rows: pa.Table, most_distinct: int | None = None) -> BatchProfile:
    """With `most_distinct`, values are not counted in a column whose first rows have more."""

    def values(column: pa.ChunkedArray) -> _Values:
        filled, counts = len(column) - column.null_count, None
        if not most_distinct or len(column[: 2 * most_distinct].unique()) <= most_distinct:
            counts = pa.Table.from_struct_array(column.value_counts()).drop_null()
            column = counts["values"]
        return _Values(filled, pa.array(pc.min_max(column).values(), column.type), counts)

    shown = (name for name in rows.column_names if name not in INTERNAL)
    return BatchProfile(len(rows), {name: values(rows[name]) for name in shown})


def describe_columns(batches: Sequence[BatchProfile]) -> list[ColumnProfile]:
    """A column that a batch lacks is null there."""
    rows = sum(batch.rows for batch in batches)
    return [
        _describe(name, rows, [batch.columns[name] for batch in batches if name in batch.columns])
        for name in dict.fromkeys(name for batch in batches for name in batch.columns)
    ]


def _describe(name: str, rows: int, pieces: list[_Values]) -> ColumnProfile:
    extremes = pa.chunked_array([piece.extremes for piece in pieces])
    lowest, highest = pc.min_max(extremes).as_py().values()
    distinct, commonest = None, []
    if all(piece.counts is not None for piece in pieces):
        by_value = pa.concat_tables(p.counts for p in pieces).group_by("values", use_threads=False)
        counts = by_value.aggregate([("counts", "sum")])
        repeated = counts.filter(pc.greater(counts["counts_sum"], 1))
        top = repeated.sort_by([("counts_sum", "descending"), ("values", "ascending")])[:COMMONEST]
        distinct, commonest = len(counts), list(zip(*top.to_pydict().values(), strict=True))
    nulls = rows - sum(piece.filled for piece in pieces)
    return ColumnProfile(
        name, type_name(extremes.type), nulls, distinct, lowest, highest, commonest
    )
