"""Hash rows, to compare them without holding them."""

from functools import cache

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.lib.frames import to_array


def row_hashes(rows: pa.Table) -> pa.Array:
    """Return 64 bits for each row. They may change with DuckDB's version."""
    columns = [to_array(column) for column in rows.columns]
    texts = {
        at: values
        for at, column in enumerate(columns)
        if (values := getattr(column, "dictionary", column)).type == pa.string()
    }
    # All text in one call, and a dictionary's values only once.
    hashes, start = _text_hashes(pa.chunked_array(texts.values(), pa.string())), 0
    for at, values in texts.items():
        own, start = hashes.slice(start, len(values)), start + len(values)
        columns[at] = own if values is columns[at] else own.take(columns[at].indices)
    return _hashes(columns)


def _text_hashes(text: pa.ChunkedArray) -> pa.Array:
    if not len(text):
        return pa.array([], pa.uint64())
    # As bytes, which spares checking once more that it is UTF-8.
    content = text.cast(pa.binary())
    # DuckDB gives one hash to 1 in 256 of the texts that differ only in every eighth byte.
    shifted = pc.binary_slice(content, 4, 2**31)
    return to_array(pc.if_else(text.is_valid(), _hashes([content, shifted]), None))


def _hashes(columns: list[pa.Array]) -> pa.Array:
    rows = pa.table(columns, names=[str(at) for at in range(len(columns))])
    # Arrow has no row hash, and pandas' goes through Python objects.
    with _in_memory().cursor() as cursor:
        cursor.register("incoming", rows.__arrow_c_stream__())
        hashed = cursor.sql("SELECT hash(hash(*COLUMNS(*))) FROM incoming")
        return to_array(hashed.to_arrow_table().column(0))


@cache
def _in_memory() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1})
