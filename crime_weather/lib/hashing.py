"""Hash rows, to compare them without holding them."""

from functools import cache

import duckdb
import pyarrow as pa

from crime_weather.lib.frames import to_array


def row_hashes(rows: pa.Table) -> pa.Array:
    """Return 64 bits for each row. They may change with DuckDB's version."""
    # As bytes, which spares checking once more that text is UTF-8.
    rows = pa.table(
        [column.cast(pa.binary()) if column.type == pa.string() else column for column in rows],
        names=rows.column_names,
    )
    # Arrow has no row hash, and pandas' goes through Python objects.
    with _in_memory().cursor() as cursor:
        cursor.register("incoming", rows.__arrow_c_stream__())
        hashed = cursor.sql("SELECT hash(hash(*COLUMNS(*))) FROM incoming")
        return to_array(hashed.to_arrow_table().column(0))


@cache
def _in_memory() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1})
