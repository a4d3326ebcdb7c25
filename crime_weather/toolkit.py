"""The public helpers of a flow that has rules, batch work or a way of writing of its own."""

from crime_weather.lib.arrays import repeats_in
from crime_weather.lib.audit import FILTERED, ISSUES, NULLED, REJECTED, SUPERSEDED, UNMATCHED
from crime_weather.lib.cleaning.dates import parse_moments
from crime_weather.lib.cleaning.issues import all_entries, counted_entries, entries
from crime_weather.lib.cleaning.values import (
    PARSERS,
    is_blank,
    parse_bigint,
    parse_code,
    parse_key,
    per_distinct,
    unless_blank,
)
from crime_weather.lib.frames import decoded, to_array, to_frame, to_mask, to_series, to_table
from crime_weather.lib.hashing import row_hashes
from crime_weather.lib.parts import Part, stage_rows, write_part
from crime_weather.lib.progress import log
from crime_weather.lib.schema import (
    HASH,
    INTERNAL,
    ORIGIN,
    ROW,
    SOURCE,
    Traits,
    arrow_schema,
    extra_column,
    table_traits,
)
from crime_weather.lib.slicing import Slices
from crime_weather.lib.spilling import Spilling
from crime_weather.lib.validation import validated
from crime_weather.lib.warehouse.backend import Backend
from crime_weather.lib.warehouse.catalog import (
    count_rows,
    find_column,
    find_table,
    live_columns,
    split_name,
)
from crime_weather.lib.warehouse.connection import Database
from crime_weather.lib.warehouse.guard import value_losses
from crime_weather.lib.warehouse.tables import LiveTable, sql_table
from crime_weather.lib.warehouse.transaction import Change, Transaction
from crime_weather.lib.warehouse.writes import TableWrite, write_frame
from crime_weather.lib.wording import counted, excerpt, some_of

__all__ = [
    "FILTERED", "HASH", "INTERNAL", "ISSUES", "NULLED", "ORIGIN", "PARSERS", "REJECTED", "ROW",
    "SOURCE", "SUPERSEDED", "UNMATCHED", "Backend", "Change", "Database", "LiveTable", "Part",
    "Slices", "Spilling", "TableWrite", "Traits", "Transaction", "all_entries", "arrow_schema",
    "count_rows", "counted", "counted_entries", "decoded", "entries", "excerpt", "extra_column",
    "find_column", "find_table", "is_blank", "live_columns", "log", "parse_bigint", "parse_code",
    "parse_key", "parse_moments", "per_distinct", "repeats_in", "row_hashes", "some_of",
    "split_name", "sql_table", "stage_rows", "table_traits", "to_array", "to_frame", "to_mask",
    "to_series", "to_table", "unless_blank", "validated", "value_losses", "write_frame",
    "write_part",
]  # fmt: skip
