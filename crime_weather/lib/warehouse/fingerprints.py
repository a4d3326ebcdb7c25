"""Digests each day's rows, whatever their order and however they are split into batches."""

from collections.abc import Iterable

import pandas as pd
import pyarrow as pa

from crime_weather.lib.frames import to_frame
from crime_weather.lib.hashing import row_hashes
from crime_weather.lib.schema import SOURCE, TEXT


def summarize_days(rows: pa.Table, day: str, columns: Iterable[str]) -> pa.Table:
    """For each day: its number of rows, the sum of their hashes, and the first file that has it."""
    hashes = row_hashes(rows.select(list(columns)))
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
