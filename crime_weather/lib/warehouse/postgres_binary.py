"""Spell rows in the binary format of PostgreSQL's `COPY`, which halves the server's work.

A row is its number of fields, then each field's length and bytes, all big-endian. A null has the
length -1 and no bytes. pgpq does the same, but has no wheel for Linux on Arm.
"""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from psycopg.types.numeric import DecimalBinaryDumper

from crime_weather.lib.frames import bytes_of, to_array
from crime_weather.lib.schema import BIGINT, BINARY, BOOLEAN, DATE, DOUBLE, INTEGER, TIME, TIMESTAMP

HEADER, TRAILER = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"
_NULL = b"\xff\xff\xff\xff"
# PostgreSQL counts from the year 2000.
_EPOCH_DAYS = (date(2000, 1, 1) - date(1970, 1, 1)).days
# For each type of fixed width: our type, the number that it is sent as, and that number's zero.
_FIXED = {
    "boolean": (BOOLEAN, pa.int8(), 0),
    "integer": (INTEGER, INTEGER, 0),
    "bigint": (BIGINT, BIGINT, 0),
    "double precision": (DOUBLE, DOUBLE, 0),
    "date": (DATE, INTEGER, _EPOCH_DAYS),
    "time without time zone": (TIME, BIGINT, 0),
    "timestamp without time zone": (TIMESTAMP, BIGINT, _EPOCH_DAYS * 86_400 * 10**6),
}


def encode_rows(rows: pa.Table, types: Sequence[str]) -> memoryview:
    """Return the rows for columns of just these types. The server would misread any other."""
    fields = [_fields(to_array(column), type) for column, type in zip(rows, types, strict=True)]
    joined = pc.binary_join_element_wise(
        len(fields).to_bytes(2), *fields, b"", null_handling="replace", null_replacement=_NULL
    )
    return bytes_of(joined).data


def _fields(values: pa.Array, type: str) -> pa.Array:
    """Return each value with its length in front. Nulls stay null."""
    if isinstance(values, pa.DictionaryArray):
        return _fields(values.dictionary, type).take(values.indices)
    if type in _FIXED:
        own, number, zero = _FIXED[type]
        numbers = values.cast(own).cast(number).fill_null(0).to_numpy()
        return _packed(values, np.int32(numbers.itemsize), numbers - zero)
    if type == "numeric":
        distinct, dumper = values.dictionary_encode(), DecimalBinaryDumper(Decimal)
        dumped = (bytes(dumper.dump(value) or b"") for value in distinct.dictionary.to_pylist())
        return _fields(pa.array(dumped, BINARY), "bytea").take(distinct.indices)
    content = values.cast(BINARY)
    lengths = pc.binary_length(content).fill_null(0).to_numpy()
    return pc.binary_join_element_wise(_packed(values, lengths), content, b"")


def _packed(like: pa.Array, *numbers: np.ndarray | np.integer) -> pa.Array:
    """Return the numbers of each row side by side, or null where `like` is."""
    packed = np.empty(len(like), [("", each.dtype.newbyteorder(">")) for each in numbers])
    for name, each in zip(packed.dtype.names or (), numbers, strict=True):
        packed[name] = each
    buffers = [like.is_valid().buffers()[1], pa.py_buffer(packed.view(np.uint8))]
    return pa.Array.from_buffers(pa.binary(packed.itemsize), len(like), buffers).cast(BINARY)
