"""Reads Parquet as text, so that it meets the same rules as any other file."""

from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from crime_weather.lib.readers.header import Header, find_header
from crime_weather.lib.readers.records import Block, TextTable, to_records
from crime_weather.lib.schema import TEXT, Schema

BYTES_PER_CELL = 10


def read_parquet(name: str, file: BinaryIO, schema: Schema, batch_bytes: int) -> TextTable:
    parquet = pyarrow.parquet.ParquetFile(file, pre_buffer=False)
    header, _ = find_header(name, [(parquet.schema_arrow.names, None)], schema)

    def batches() -> Iterator[Block]:
        rows = max(1, batch_bytes // (BYTES_PER_CELL * len(header.cells)))
        for batch in parquet.iter_batches(rows):
            yield Block(partial(_as_records, batch, header), batch.nbytes)

    return TextTable(name, header, batches())


def _as_records(batch: pa.RecordBatch, header: Header) -> pa.Table:
    used = set(header.columns.values())
    # Of the other columns, all that matters is whether a row is empty.
    columns = [
        _as_text(column) if position in used else pc.if_else(column.is_valid(), "filled", "")
        for position, column in enumerate(batch.columns)
    ]
    return to_records(pa.table(columns, names=header.cells), header)


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(column.type) and column.type.tz:
        # Stored as UTC. Spelling it so needs no time zone data.
        utc = column.cast(pa.timestamp(column.type.unit)).cast(TEXT)
        return pc.binary_join_element_wise(utc, "Z", "")
    if pa.types.is_nested(column.type):
        return pa.array([None if v is None else str(v) for v in column.to_pylist()], TEXT)
    return column.cast(TEXT)
