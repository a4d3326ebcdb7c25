"""Digests each day's rows, whatever their order and however they are split into batches."""

from collections.abc import Iterable
from functools import cache

import duckdb
import pandas as pd
import pyarrow as pa

from crime_weather.frames import to_frame
from crime_weather.schemas.columns import SOURCE, TEXT


def summarize_days(rows: pa.Table, day: str, columns: Iterable[str]) -> pa.Table:
    """For each day: its number of rows, the sum of their hashes, and the first file that has it."""
    # Arrow has no row hash, and pandas' goes through Python objects. If DuckDB's changes with a
    # release, every day is written once more and nothing else happens.
    with _in_memory().cursor() as cursor:
        cursor.register("incoming", rows.select(list(columns)).__arrow_c_stream__())
        hashed = cursor.sql("SELECT hash(hash(*COLUMNS(*))) FROM incoming")
        hashes = hashed.to_arrow_table().column(0)
    by_row = pa.table({"day": rows[day], "hash": hashes, "position": pa.arange(0, len(rows))})
    days = by_row.group_by("day", use_threads=False).aggregate(
        [("hash", "count"), ("hash", "sum"), ("position", "min")]
    )
    return pa.table(
        {
            "day": days["day"],
            "rows": days["hash_count"],
            "hash": days["hash_sum"],
            SOURCE: rows[SOURCE].take(days["position_min"]).cast(TEXT),
        }
    )


def add_up(summaries: Iterable[pa.Table]) -> pd.DataFrame:
    """One summary from those of several batches, in order of day. The sums wrap around."""
    days = pa.concat_tables(summaries).group_by("day", use_threads=False)
    totals = days.aggregate([("rows", "sum"), ("hash", "sum"), (SOURCE, "first")])
    return to_frame(totals.rename_columns(["day", "rows", "hash", SOURCE]).sort_by("day"))


@cache
def _in_memory() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1})
