"""How SQL Server's wire protocol (MS-TDS 7.4) describes and encodes values."""

import struct
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import NamedTuple

INT, BIT, FLOAT, DECIMAL, NUMERIC = 0x26, 0x68, 0x6D, 0x6A, 0x6C
DATE, TIME, DATETIME2 = 0x28, 0x29, 0x2A
VARBINARY, VARCHAR, NVARCHAR, NTEXT = 0xA5, 0xA7, 0xE7, 0x63
UNLIMITED = 0xFFFF
COLLATION = bytes([0x09, 0x04, 0xD0, 0x00, 0x34])
_ENCODINGS = {VARCHAR: "cp1252", NVARCHAR: "utf-16-le", NTEXT: "utf-16-le"}


class Column(NamedTuple):
    name: str
    type: int
    size: int = 8
    precision: int = 38
    scale: int = 7


def read_number(stream, size):
    return int.from_bytes(stream.read(size), "little")


def type_info(column):
    if column.type in (NVARCHAR, VARBINARY):
        collation = COLLATION if column.type == NVARCHAR else b""
        return struct.pack("<BH", column.type, column.size) + collation
    details = {DECIMAL: [17, column.precision, column.scale], DATE: [], TIME: [7], DATETIME2: [7]}
    return bytes([column.type, *details.get(column.type, [column.size])])


def read_type(stream):
    kind = read_number(stream, 1)
    lengths = {NTEXT: 9, NVARCHAR: 7, VARCHAR: 7, VARBINARY: 2, DECIMAL: 3, NUMERIC: 3, DATE: 0}
    details = stream.read(lengths.get(kind, 1))
    return Column("", kind, int.from_bytes(details[:2], "little"), scale=(details or [0])[-1])


def encode(column, value):
    if column.type in (NVARCHAR, VARBINARY):
        if value is None:
            return b"\xff" * (8 if column.size == UNLIMITED else 2)
        data = value if column.type == VARBINARY else str(value).encode("utf-16-le")
        if column.size != UNLIMITED:
            return struct.pack("<H", len(data)) + data
        return struct.pack("<QI", len(data), len(data)) + (data and data + bytes(4))
    data = b""
    if value is None:
        pass
    elif column.type in (INT, BIT):
        data = int(value).to_bytes(column.size, "little", signed=True)
    elif column.type == FLOAT:
        data = struct.pack("<d", value)
    elif column.type == DECIMAL:
        data = bytes([value >= 0]) + int(abs(value).scaleb(column.scale)).to_bytes(16, "little")
    else:
        if column.type != DATE:
            seconds = value.hour * 3600 + value.minute * 60 + value.second
            data = (seconds * 10**7 + value.microsecond * 10).to_bytes(5, "little")
        if column.type != TIME:
            data += (value.toordinal() - 1).to_bytes(3, "little")
    return bytes([len(data)]) + data


def decode(column, stream):
    if column.type in (VARBINARY, *_ENCODINGS):
        data = _long_value(column, stream)
        is_text = data is not None and column.type != VARBINARY
        return data.decode(_ENCODINGS[column.type]) if is_text else data
    data = stream.read(read_number(stream, 1))
    if not data:
        return None
    if column.type in (INT, BIT):
        return int.from_bytes(data, "little", signed=True)
    if column.type == FLOAT:
        return struct.unpack("<d", data)[0]
    if column.type in (DECIMAL, NUMERIC):
        digits = int.from_bytes(data[1:], "little")
        return Decimal(f"{'+' if data[0] else '-'}{digits}e-{column.scale}")
    day = (
        date.fromordinal(1 + int.from_bytes(data[-3:], "little"))
        if column.type != TIME
        else date.min
    )
    if column.type == DATE:
        return day
    ticks = int.from_bytes(data if column.type == TIME else data[:-3], "little")
    moment = datetime.combine(day, time()) + timedelta(seconds=ticks / 10**column.scale)
    return moment.time() if column.type == TIME else moment


def _long_value(column, stream):
    if column.type == NTEXT:
        length = read_number(stream, 4)
        return None if length == 0xFFFFFFFF else stream.read(length)
    if column.size != UNLIMITED:
        length = read_number(stream, 2)
        return None if length == UNLIMITED else stream.read(length)
    if stream.read(8) == b"\xff" * 8:
        return None
    return b"".join(iter(lambda: stream.read(read_number(stream, 4)), b""))
