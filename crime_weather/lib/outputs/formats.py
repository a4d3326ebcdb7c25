"""Write rows as a Parquet or CSV file."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from crime_weather.lib.frames import decoded, to_array
from crime_weather.lib.schema import DOUBLE, TEXT, TIMESTAMP

# Room for all of a month's drivers, which Arrow's default is not.
DICTIONARY_BYTES = 4 * 2**20
# What a spreadsheet would run. A negative number is not that.
_FORMULA = r"^([=+@\t\r]|-.*[^\d.])"


def write_rows(batches: Iterator[pa.Table], format: str, path: Path) -> int:
    """Write the batches, and return their number of rows."""
    batches = map(_for_spreadsheets if format == "csv" else _without_unused_values, batches)
    first, rows = next(batches), 0
    with _writer(format, path, first.schema) as writer:
        for batch in chain([first], batches):
            writer.write_table(batch)
            rows += len(batch)
    return rows


def _writer(format: str, path: Path, layout: pa.Schema) -> pa.ipc.RecordBatchFileWriter:
    if format == "csv":
        return pyarrow.csv.CSVWriter(str(path), layout)
    kinds = {field.name: getattr(field.type, "value_type", field.type) for field in layout}
    return pyarrow.parquet.ParquetWriter(
        path,
        layout,
        # Times and coordinates seldom repeat, so a dictionary of them is wasted work.
        use_dictionary=[
            n for n, kind in kinds.items() if kind == TEXT or pa.types.is_integer(kind)
        ],
        dictionary_pagesize_limit=DICTIONARY_BYTES,
        compression={name: "none" if kind == DOUBLE else "snappy" for name, kind in kinds.items()},
        # The least and greatest of unsorted text are slow to find, and let a reader skip nothing.
        write_statistics=[name for name, kind in kinds.items() if kind != TEXT],
        # Readers would otherwise give categories for the text that is staged as dictionaries.
        store_schema=False,
    )


def _without_unused_values(batch: pa.Table) -> pa.Table:
    """Parquet stores a dictionary whole, with the values of rows that were left out."""

    def pruned(column: pa.Array) -> pa.Array:
        if not isinstance(column, pa.DictionaryArray):
            return column
        used = column.indices.unique().drop_null()
        if len(used) == len(column.dictionary):
            return column
        return column.dictionary_decode().dictionary_encode()

    return pa.table([pruned(to_array(column)) for column in batch.columns], batch.column_names)


def _for_spreadsheets(batch: pa.Table) -> pa.Table:
    def spelled(column: pa.Array) -> pa.Array:
        if column.type == TIMESTAMP:
            return column.cast(pa.timestamp("s"))
        return _as_text(column) if column.type == TEXT else column

    names = _as_text(pa.array(batch.column_names)).to_pylist()
    return pa.table([spelled(to_array(column)) for column in decoded(batch).columns], names=names)


def _as_text(text: pa.Array) -> pa.Array:
    """Put an apostrophe in front of a formula, which keeps it from running."""
    return pc.replace_substring_regex(text, _FORMULA, r"'\1", max_replacements=1)
