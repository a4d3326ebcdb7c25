"""The messages of SQL Server's wire protocol (MS-TDS 7.4) that the two drivers need."""

import io
import ssl
import struct
from typing import NamedTuple

from crime_weather_tests.servers.tds_types import (
    COLLATION,
    INT,
    Column,
    decode,
    encode,
    read_number,
    read_type,
    type_info,
)

BATCH, RPC, REPLY, ATTENTION, BULK, TRANSACTION, LOGIN, PRELOGIN = 1, 3, 4, 6, 7, 14, 16, 18
EXECUTE_SQL, PREPARE, EXECUTE, PREPARE_AND_EXECUTE, UNPREPARE = 10, 11, 12, 13, 15
DEFAULT_PACKET_SIZE = 4096
_FEDERATED = 2
_DONE, _DONE_PROCEDURE, _DONE_IN_PROCEDURE, _MORE = 0xFD, 0xFE, 0xFF, 1


class Login(NamedTuple):
    user: str
    password: str
    database: str
    token: str
    packet_size: int


class Channel:
    """Whole messages over a socket, in the clear or through TLS."""

    def __init__(self, connection):
        self._socket, self._tls, self.packet_size = connection, None, DEFAULT_PACKET_SIZE
        self._file = connection.makefile("rb", 2**18)

    def receive(self):
        kinds, pieces = zip(*self.packets(), strict=True)
        return kinds[0], b"".join(pieces)

    def packets(self):
        """Yield the kind and the content of each packet of the next message."""
        is_last = False
        while not is_last:
            kind, status, length = struct.unpack(">BBH4x", self._read(8))
            yield kind, self._read(length - 8)
            is_last = status & 1

    def send(self, payload, kind=REPLY):
        size = self.packet_size - 8
        pieces = [payload[start : start + size] for start in range(0, len(payload), size)]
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


def prelogin_reply(payload, encrypts):
    """Answer each option that the client sent: the version, whether TLS is required, and so on."""
    answers = {0: b"\x10" + bytes(5), 1: b"\3" if encrypts else b"\2", 3: b"", 5: b""}
    asked = payload[::5].partition(b"\xff")[0]
    options, values = b"", b""
    for option in asked:
        value = answers.get(option, b"\0")
        options += struct.pack(">BHH", option, 5 * len(asked) + 1 + len(values), len(value))
        values += value
    return options + b"\xff" + values


def read_login(payload):
    def field(at, width=2):
        start, length = struct.unpack_from("<HH", payload, at)
        return payload[start : start + width * length]

    unmasked = (byte ^ 0xA5 for byte in field(44))
    password = bytes((byte << 4 | byte >> 4) & 0xFF for byte in unmasked)
    features, token = io.BytesIO(payload), b""
    if payload[27] & 0x10:
        features.seek(int.from_bytes(field(56, 1), "little"))
        while (feature := read_number(features, 1)) != 0xFF:
            data = features.read(read_number(features, 4))
            if feature == _FEDERATED:
                token = data[5 : 5 + int.from_bytes(data[1:5], "little")]
    texts = (data.decode("utf-16-le") for data in (field(40), password, field(68), token))
    return Login(*texts, int.from_bytes(payload[8:12], "little") or DEFAULT_PACKET_SIZE)


def login_reply(login, redirect=None):
    reply = _change(1, _short_text(login.database or "master") + _short_text("master"))
    reply += _change(7, b"\5" + COLLATION + b"\0")
    reply += _token(0xAD, b"\x01\x74\0\0\x04" + _short_text("stub") + bytes([16, 0, 0, 0]))
    reply += _change(4, _short_text(str(login.packet_size)) + _short_text(str(DEFAULT_PACKET_SIZE)))
    if login.token:
        reply += struct.pack("<BBIB", 0xAE, _FEDERATED, 0, 0xFF)
    if redirect:
        host, port = redirect
        route = struct.pack("<BHH", 0, port, len(host)) + host.encode("utf-16-le")
        reply += _change(20, struct.pack("<H", len(route)) + route + bytes(2))
    return reply + done()


def batch_text(payload):
    return _body(payload).read().decode("utf-16-le")


def read_call(payload):
    """Return a remote procedure's name or number, and its arguments."""
    stream = _body(payload)
    length = read_number(stream, 2)
    procedure = read_number(stream, 2) if length == 0xFFFF else _read_text(stream, length)
    stream.read(2)
    arguments = []
    while length := stream.read(1):
        stream.read(2 * length[0] + 1)
        arguments.append(decode(read_type(stream), stream))
    return procedure, arguments


def call_reply(reply, handle=None):
    """Turn the reply to a batch into that to a procedure which ran it."""
    tokens, (_, status, command, rows) = reply[:-13], struct.unpack("<BHHQ", reply[-13:])
    tokens += struct.pack("<BHHQBi", _DONE_IN_PROCEDURE, status | _MORE, command, rows, 0x79, 0)
    if handle is not None:
        number = Column("", INT, 4)
        tokens += b"\xac\0\0\0\1" + bytes(6) + type_info(number) + encode(number, handle)
    return tokens + struct.pack("<BHHQ", _DONE_PROCEDURE, status & 2, 0xE0, 0)


def transaction_verbs(payload):
    """Return what a request to the transaction manager asks for."""
    stream = _body(payload)
    verb = {5: "BEGIN", 7: "COMMIT", 8: "ROLLBACK"}[read_number(stream, 2)]
    if verb == "BEGIN":
        return [verb]
    _read_text(stream, read_number(stream, 1))
    return [verb, "BEGIN"] if read_number(stream, 1) & 1 else [verb]


def transaction_reply(verbs):
    descriptor = b"\x08" + (1).to_bytes(8, "little")
    changes = {"BEGIN": (8, descriptor + b"\0"), "COMMIT": (9, b"\0" + descriptor)}
    changes["ROLLBACK"] = (10, b"\0" + descriptor)
    return b"".join(_change(*changes[verb]) for verb in verbs) + done()


def done(rows=None, status=0, command=0):
    return struct.pack("<BHHQ", _DONE, status | (0 if rows is None else 0x10), command, rows or 0)


def error(*faults):
    """Report each fault, given as its number, its text and its severity."""
    tokens = b""
    for number, message, severity in faults:
        text = message[:900].encode("utf-16-le")
        body = struct.pack("<IBBH", number, 1, severity, len(text) // 2) + text + bytes(6)
        tokens += _token(0xAA, body)
    return tokens + done(status=2)


def result(columns, rows):
    described = (b"\0\0\0\0\x09\0" + type_info(c) + _short_text(c.name[:128]) for c in columns)
    cells = (b"\xd1" + b"".join(map(encode, columns, row)) for row in rows)
    tokens = b"".join([struct.pack("<BH", 0x81, len(columns)), *described, *cells])
    return tokens + done(len(rows), command=0xC1)


def joined(*replies):
    """Join the replies to several statements into that to their batch."""
    earlier = (r[:-12] + bytes([r[-12] | _MORE]) + r[-11:] for r in replies[:-1])
    return b"".join([*earlier, replies[-1]])


def bulk_rows(payload):
    stream = io.BytesIO(payload[1:])
    columns = []
    for _ in range(read_number(stream, 2)):
        stream.read(6)
        columns.append(read_type(stream))
        _read_text(stream, read_number(stream, 1))
    rows = []
    while stream.read(1) == b"\xd1":
        rows.append([decode(column, stream) for column in columns])
    return rows


def _body(payload):
    return io.BytesIO(payload[int.from_bytes(payload[:4], "little") :])


def _read_text(stream, length):
    return stream.read(2 * length).decode("utf-16-le")


def _token(kind, body):
    return struct.pack("<BH", kind, len(body)) + body


def _change(kind, values):
    return _token(0xE3, bytes([kind]) + values)


def _short_text(text):
    data = text.encode("utf-16-le")
    return bytes([len(data) // 2]) + data
