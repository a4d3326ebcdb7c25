"""Describe each column: its nulls, its distinct values, its range and its commonest values."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.lib.parts import Part, write_part
from crime_weather.lib.schema import INTERNAL, type_name
from crime_weather.lib.spilling import Spilling

COMMONEST = 3
_DISTINCT_AND_COMMONEST = f"""
    SELECT count(*), min({{'rank': -n, 'value': "values"}}, {COMMONEST}) FILTER (n > 1)
    FROM (SELECT "values", sum(counts)::BIGINT AS n FROM batches GROUP BY "values")
"""


@dataclass(frozen=True)
class _Values:
    filled: int
    extremes: pa.Array
    # Each value with its count, or None if there are too many.
    counts: pa.Table | Part | None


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


def profile_batch(
    rows: pa.Table, most_distinct: int | None = None, folder: Path | None = None
) -> BatchProfile:
    """With `most_distinct`, values are not counted in a column whose first rows have more.

    With a folder, the counts wait there and not in memory.
    """

    def values(column: pa.ChunkedArray) -> _Values:
        filled, counts = len(column) - column.null_count, None
        if not most_distinct or len(column[: 2 * most_distinct].unique()) <= most_distinct:
            counts = pa.Table.from_struct_array(column.value_counts()).drop_null()
            column = counts["values"]
            counts = write_part(folder, counts) if folder else counts
        return _Values(filled, pa.array(pc.min_max(column).values(), column.type), counts)

    shown = (name for name in rows.column_names if name not in INTERNAL)
    return BatchProfile(len(rows), {name: values(rows[name]) for name in shown})


def describe_columns(
    batches: Sequence[BatchProfile], folder: Path | None = None
) -> list[ColumnProfile]:
    """A column that a batch lacks is null there. With a folder, the memory used is bounded."""
    names = dict.fromkeys(name for batch in batches for name in batch.columns)
    with Spilling(folder) as engine:
        return [_describe(name, batches, engine) for name in names]


def _describe(name: str, batches: Sequence[BatchProfile], engine: Spilling) -> ColumnProfile:
    pieces = [batch.columns[name] for batch in batches if name in batch.columns]
    extremes = pa.chunked_array([piece.extremes for piece in pieces])
    lowest, highest = pc.min_max(extremes).as_py().values()
    distinct, commonest = None, []
    if all(piece.counts is not None for piece in pieces):
        counts = (p.counts.read() if isinstance(p.counts, Part) else p.counts for p in pieces)
        distinct, top = (
            found[0].as_py() for found in engine.query(_DISTINCT_AND_COMMONEST, counts)
        )
        commonest = [(each["value"], -each["rank"]) for each in top or []]
    nulls = sum(batch.rows for batch in batches) - sum(piece.filled for piece in pieces)
    return ColumnProfile(
        name, type_name(extremes.type), nulls, distinct, lowest, highest, commonest
    )
