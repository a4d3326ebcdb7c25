"""What a step hands to the warehouse."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple, Self

import pyarrow as pa

from crime_weather.lib.schema import Schema

# What may not shrink: the table's rows and days, the records that it sums up, or nothing.
Guard = Literal["rows", "records", "nothing"]


class Slice(NamedTuple):
    """Rows that are written together or left alone together."""

    rows: int
    fingerprint: str


@dataclass(frozen=True)
class Content:
    """What a table should hold. `batches` gives the validated rows of the days asked for."""

    schema: Schema
    # By day, or all under None for a table without a `day_column`.
    slices: Mapping[date | None, Slice]
    batches: Callable[[Collection[date | None]], Iterator[pa.Table]]
    day_column: str | None = None
    guard: Guard = "rows"

    @classmethod
    def whole(
        cls,
        schema: Schema,
        rows: int,
        fingerprint: str,
        batches: Callable[[], Iterator[pa.Table]],
        guard: Guard = "rows",
    ) -> Self:
        slices: dict[date | None, Slice] = {None: Slice(rows, fingerprint)} if rows else {}
        return cls(schema, slices, lambda _: batches(), guard=guard)

    @property
    def rows(self) -> int:
        return sum(piece.rows for piece in self.slices.values())


@dataclass(frozen=True)
class Load:
    """Where the content came from, for `PipelineLoads`."""

    run_id: str
    file_names: list[str]
    sources: str
    is_sample: bool
    counts: Mapping[str, int]
