"""The parts of SQL Server's wire protocol (MS-TDS 7.4) that pymssql needs."""

import io
import ssl
import struct
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import NamedTuple

BATCH, REPLY, ATTENTION, BULK, LOGIN, PRELOGIN = 1, 4, 6, 7, 16, 18
INT, BIT, FLOAT, DECIMAL, DATE, TIME, DATETIME2, NVARCHAR = (
    0x26,
    0x68,
    0x6D,
    0x6A,
    0x28,
    0x29,
    0x2A,
    0xE7,
)
VARBINARY = 0xA5
UNLIMITED = 0xFFFF
_COLLATION = bytes([0x09, 0x04, 0xD0, 0x00, 0x34])


class Column(NamedTuple):
    name: str
    type: int
    size: int = 8
    precision: int = 38
    scale: int = 7


class Channel:
    """Whole messages over a socket, in the clear or through TLS."""

    def __init__(self, connection):
        self._socket, self._tls = connection, None
        self._file = connection.makefile("rb")

    def receive(self):
        pieces = []
        while True:
            kind, status, length = struct.unpack(">BBH4x", self._read(8))
            pieces.append(self._read(length - 8))
            if status & 1:
                return kind, b"".join(pieces)

    def send(self, payload, kind=REPLY):
        pieces = [payload[start : start + 4088] for start in range(0, len(payload), 4088)]
        data = b"".join(
            struct.pack(">BBH4x", kind, number == len(pieces), len(piece) + 8) + piece
            for number, piece in enumerate(pieces, 1)
        )
        if self._tls:
            self._tls.write(data)
            data = self._outgoing.read()
        self._socket.sendall(data)

    def start_tls(self, context):
        """The handshake travels inside PRELOGIN messages, and all that follows inside TLS."""
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        tls, done = context.wrap_bio(self._incoming, self._outgoing, server_side=True), False
        while not done:
            self._incoming.write(self.receive()[1])
            try:
                tls.do_handshake()
                done = True
            except ssl.SSLWantReadError:
                pass
            self.send(self._outgoing.read(), PRELOGIN)
        self._tls = tls

    def _read(self, count):
        data = b"" if self._tls else self._file.read(count)
        while self._tls and len(data) < count:
            try:
                data += self._tls.read(count - len(data))
            except ssl.SSLWantReadError:
                if not (more := self._file.read1()):
                    break
                self._incoming.write(more)
        if len(data) < count:
            raise ConnectionError
        return data


def prelogin_reply(encrypts):
    options = struct.pack(">BHHBHHB", 0, 11, 6, 1, 17, 1, 0xFF)
    return options + bytes([16, 0, 0, 0, 0, 0, 3 if encrypts else 2])


def login_reply():
    collation = _token(0xE3, bytes([7, 5]) + _COLLATION + b"\0")
    accepted = _token(0xAD, b"\x01\x74\0\0\x04" + _short_text("stub") + bytes([16, 0, 0, 0]))
    return collation + accepted + done()


def batch_text(payload):
    return payload[int.from_bytes(payload[:4], "little") :].decode("utf-16-le")


def done(rows=None, status=0):
    return struct.pack("<BHHQ", 0xFD, status | (0 if rows is None else 0x10), 0, rows or 0)


def error(number, message):
    text = message[:900].encode("utf-16-le")
    body = struct.pack("<IBBH", number, 1, 16, len(text) // 2) + text + bytes(6)
    return _token(0xAA, body) + done(status=2)


def result(columns, rows):
    described = (b"\0\0\0\0\x09\0" + _type_info(c) + _short_text(c.name[:128]) for c in columns)
    cells = (b"\xd1" + b"".join(map(_encode, columns, row)) for row in rows)
    return struct.pack("<BH", 0x81, len(columns)) + b"".join([*described, *cells]) + done(len(rows))


def bulk_rows(payload):
    stream = io.BytesIO(payload[1:])
    columns = [_read_column(stream) for _ in range(_number(stream, 2))]
    rows = []
    while stream.read(1) == b"\xd1":
        rows.append([_decode(column, stream) for column in columns])
    return rows


def _token(kind, body):
    return struct.pack("<BH", kind, len(body)) + body


def _short_text(text):
    data = text.encode("utf-16-le")
    return bytes([len(data) // 2]) + data


def _number(stream, size):
    return int.from_bytes(stream.read(size), "little")


def _type_info(column):
    if column.type == NVARCHAR:
        return struct.pack("<BH", NVARCHAR, column.size) + _COLLATION
    if column.type == VARBINARY:
        return struct.pack("<BH", VARBINARY, column.size)
    details = {DECIMAL: [17, column.precision, column.scale], DATE: [], TIME: [7], DATETIME2: [7]}
    return bytes([column.type, *details.get(column.type, [column.size])])


def _read_column(stream):
    kind = stream.read(7)[-1]
    details = stream.read({NVARCHAR: 7, VARBINARY: 2, DECIMAL: 3, DATE: 0}.get(kind, 1))
    name = stream.read(2 * _number(stream, 1)).decode("utf-16-le")
    return Column(name, kind, int.from_bytes(details[:2], "little"), scale=(details or [0])[-1])


def _encode(column, value):
    if column.type in (NVARCHAR, VARBINARY):
        if value is None:
            return b"\xff" * 8
        data = value if column.type == VARBINARY else str(value).encode("utf-16-le")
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


def _long_value(column, stream):
    if column.size != UNLIMITED:
        length = _number(stream, 2)
        return None if length == UNLIMITED else stream.read(length)
    if stream.read(8) == b"\xff" * 8:
        return None
    return b"".join(iter(lambda: stream.read(_number(stream, 4)), b""))


def _decode(column, stream):
    if column.type in (NVARCHAR, VARBINARY):
        data = _long_value(column, stream)
        return data if data is None or column.type == VARBINARY else data.decode("utf-16-le")
    data = stream.read(_number(stream, 1))
    if not data:
        return None
    if column.type in (INT, BIT):
        return int.from_bytes(data, "little", signed=True)
    if column.type == FLOAT:
        return struct.unpack("<d", data)[0]
    if column.type == DECIMAL:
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
