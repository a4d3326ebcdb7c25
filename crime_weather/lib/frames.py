"""Moves data between Arrow and Arrow-backed pandas without copying it."""

import numpy as np
import pandas as pd
import pyarrow as pa


def to_frame(table: pa.Table) -> pd.DataFrame:
    return table.to_pandas(types_mapper=pd.ArrowDtype, use_threads=False)


def to_table(frame: pd.DataFrame) -> pa.Table:
    return pa.table({name: pa.array(column) for name, column in frame.items()})


def to_series(values: pa.Array) -> pd.Series:
    return pd.Series(pd.arrays.ArrowExtensionArray(values), copy=False)


def to_array(column: pd.Series | pa.ChunkedArray) -> pa.Array:
    values = pa.array(column) if isinstance(column, pd.Series) else column
    if isinstance(values, pa.ChunkedArray):
        return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    return values


def to_mask(flags: pd.Series | pa.Array) -> np.ndarray:
    """Booleans as NumPy's, with null as false."""
    return to_array(flags).fill_null(False).to_numpy(zero_copy_only=False)


def bytes_of(text: pa.Array) -> np.ndarray:
    """All values end to end. A look at these is far quicker than a search of each value."""
    if not len(text):
        return np.empty(0, np.uint8)
    _, offsets, characters = text.buffers()
    start, end = np.frombuffer(offsets, np.int32)[[text.offset, text.offset + len(text)]]
    return np.frombuffer(characters or b"", np.uint8)[start:end]


def has_byte_up_to(text: pa.Array, character: str) -> bool:
    return bytes_of(text).min(initial=255) <= ord(character)
