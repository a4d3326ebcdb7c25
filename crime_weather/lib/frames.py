"""Move data between Arrow and Arrow-backed pandas without copying it."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa


def to_frame(table: pa.Table) -> pd.DataFrame:
    columns = {name: pd.arrays.ArrowExtensionArray(table[name]) for name in table.column_names}
    return pd.DataFrame(columns, pd.RangeIndex(len(table)), copy=False)


def to_table(frame: pd.DataFrame) -> pa.Table:
    return pa.table({name: pa.array(column) for name, column in frame.items()})


def decoded(table: pa.Table, but: Collection[str] = ()) -> pa.Table:
    """Return a table with no column dictionary-encoded, but for those that are named."""
    for at, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type) and field.name not in but:
            table = table.set_column(at, field.name, table[at].cast(field.type.value_type))
    return table


def dictionary_encoded(table: pa.Table, names: Collection[str]) -> pa.Table:
    for at, field in enumerate(table.schema):
        if field.name in names and not pa.types.is_dictionary(field.type):
            table = table.set_column(at, field.name, table[at].dictionary_encode())
    return table


def to_series(values: pa.Array) -> pd.Series:
    return pd.Series(pd.arrays.ArrowExtensionArray(values), copy=False)


def to_array(column: pd.Series | pa.ChunkedArray) -> pa.Array:
    values = pa.array(column) if isinstance(column, pd.Series) else column
    if isinstance(values, pa.ChunkedArray):
        return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    return values


def to_mask(flags: pd.Series | pa.Array) -> np.ndarray:
    """Return booleans as NumPy's, with null as false."""
    flags = to_array(flags)
    bits = flags.fill_null(False) if flags.null_count else flags
    # NumPy unpacks bits many times quicker than Arrow's own conversion.
    packed = np.frombuffer(bits.buffers()[1] or b"", np.uint8)
    unpacked = np.unpackbits(packed, count=bits.offset + len(bits), bitorder="little")
    return unpacked[bits.offset :].view(bool)


def bytes_of(text: pa.Array) -> np.ndarray:
    """Return all values end to end, which is far quicker to search than each value."""
    if not len(text):
        return np.empty(0, np.uint8)
    _, offsets, characters = text.buffers()
    start, end = np.frombuffer(offsets, np.int32)[[text.offset, text.offset + len(text)]]
    return np.frombuffer(characters or b"", np.uint8)[start:end]


def has_byte_up_to(text: pa.Array, character: str) -> bool:
    return bytes_of(text).min(initial=255) <= ord(character)


def characters_at(text: pa.Array, place: int | np.ndarray) -> np.ndarray:
    """Return a byte of each value, the last for -1. A value too short for that gives any byte."""
    offsets = np.frombuffer(text.buffers()[1], np.int32)[text.offset :][: len(text) + 1]
    starts = offsets[1:] if isinstance(place, int) and place < 0 else offsets[:-1]
    characters = bytes_of(text) if offsets[-1] > offsets[0] else np.zeros(1, np.uint8)
    return characters.take(starts - offsets[0] + place, mode="clip")
