"""Read Parquet as text, so that it meets the same rules as any other file."""

import io
import math
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_array
from crime_weather.lib.readers import limits
from crime_weather.lib.readers.header import Header
from crime_weather.lib.readers.options import ReadOptions
from crime_weather.lib.readers.records import Block, TextTable, to_records
from crime_weather.lib.schema import TEXT

BYTES_PER_CELL = 10
# Arrow must spell out text that is stored as differences, so that is read in small steps.
_ROWS_OF_DIFFERENCES = 128
_UTC = {"UTC", "Etc/UTC", "GMT", "Z", "+00:00"}


def read_parquet(name: str, file: BinaryIO, options: ReadOptions) -> TextTable:
    """Return the file's table. Its text is measured before it is spelled out."""
    metadata, batch_bytes = pyarrow.parquet.read_metadata(file), options.batch_bytes
    most = limits.most_unpacked(file.seek(0, io.SEEK_END))
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
    limits.check_unpacked(name, sum(c.total_uncompressed_size + c.num_values for c in chunks), most)
    encodings = {
        (chunk.path_in_schema, encoding) for chunk in chunks for encoding in chunk.encodings
    }
    repeating = {path for path, encoding in encodings if "DICTIONARY" in encoding}
    repeating -= {path for path, encoding in encodings if "DELTA" in encoding}
    parquet = pyarrow.parquet.ParquetFile(
        file, metadata=metadata, read_dictionary=repeating, pre_buffer=False
    )
    header, _ = options.find_header(name, [([parquet.schema_arrow.names], None)])
    rows = max(1, batch_bytes // sum(max(BYTES_PER_CELL, c.length) for c in metadata.schema))
    has_differences = any(encoding == "DELTA_BYTE_ARRAY" for _, encoding in encodings)

    def batches() -> Iterator[Block]:
        held: list[pa.RecordBatch] = []
        size = total = 0
        for batch in parquet.iter_batches(_ROWS_OF_DIFFERENCES if has_differences else rows):
            batch_size = sum(_text_bytes(name, column) for column in batch.columns)
            limits.check_unpacked(name, total := total + batch_size, most)
            held, size = [*held, batch], size + batch_size
            if not has_differences or size >= batch_bytes or len(held) * len(batch) >= rows:
                yield from _blocks(held, size, header, batch_bytes)
                held, size = [], 0
        yield from _blocks(held, size, header, batch_bytes)

    return TextTable(name, header, batches())


def _text_bytes(name: str, column: pa.Array) -> int:
    """Return the size that the column's text has with every repeat spelled out."""
    if pa.types.is_struct(column.type):
        return sum(_text_bytes(name, field) for field in column.flatten())
    if pa.types.is_nested(column.type):
        return _text_bytes(name, column.values)
    is_encoded = pa.types.is_dictionary(column.type)
    try:
        lengths = pc.binary_length(column.dictionary if is_encoded else column)
    except pa.ArrowNotImplementedError:
        return 0
    if (pc.max(lengths).as_py() or 0) > limits.LINE_BYTES:
        raise DataError(f"{name}: {limits.VALUE_TOO_LONG}")
    return int(pc.sum(lengths.take(column.indices) if is_encoded else lengths).as_py() or 0)


def _blocks(
    batches: list[pa.RecordBatch], size: int, header: Header, batch_bytes: int
) -> Iterator[Block]:
    """Cut the rows so that no block spells out to much more than a batch."""
    count, rows = 1 + size // (2 * batch_bytes), sum(map(len, batches))
    step = max(1, math.ceil(rows / count))
    for start in range(0, rows, step):
        cells = pa.Table.from_batches(batches).slice(start, step)
        yield Block(partial(_as_records, cells, header), max(size // count, cells.nbytes))


def _as_records(rows: pa.Table, header: Header) -> pa.Table:
    # Of the other columns, all that matters is whether a row is empty.
    columns = [
        _as_text(to_array(column))
        if position in header.positions
        else pc.if_else(column.is_valid(), "filled", "")
        for position, column in enumerate(rows.columns)
    ]
    return to_records(pa.table(columns, names=header.cells), header)


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(column.type) and column.type.tz:
        # Stored as UTC. Spelling it so needs no time zone data. `Z` may be a false mark, whereas
        # `-00:00` is RFC 3339's way to say that a time from another zone was converted.
        utc = column.cast(pa.timestamp(column.type.unit)).cast(TEXT)
        return pc.binary_join_element_wise(utc, "Z" if column.type.tz in _UTC else "-00:00", "")
    if pa.types.is_nested(column.type):
        return pa.array([None if v is None else str(v) for v in column.to_pylist()], TEXT)
    return column.cast(TEXT)
