"""Know a sound record by its quotes, and respell other ways of quoting as the standard one."""

import re

import pyarrow as pa
import pyarrow.compute as pc

_DOUBLED = rb'"(?:[^"]++|"")*+"'
_BACKSLASHED = rb'"(?:[^"\\]++|\\.)*+"'
_ESCAPES = {b'\\"': b'""', b"\\\\": b"\\"}
# How far above an escaped quote its record may start.
_MOST_LINES = 20


def record_pattern(separator: str, width: int, quoted: bytes = _DOUBLED) -> re.Pattern[bytes]:
    """Return the pattern of a whole record with so many fields, and its line end."""
    between = re.escape(separator.encode())
    field = rb'(?: *+%b *+|[^"\r\n%b]*+)' % (quoted, between)
    return re.compile(rb"%b(?:%b%b){%d}[\r\n]" % (field, between, field, width - 1), re.DOTALL)


def as_one_value(block: pa.Buffer) -> pa.Array:
    """Return the block as an array of one text, without copying it."""
    bounds = pa.array([0, len(block)], pa.int64()).buffers()[1]
    return pa.Array.from_buffers(pa.large_string(), 1, [None, bounds, block])


def contains(block: pa.Buffer, pattern: str) -> bool:
    """Search a block. Arrow does so faster than `re`, and lets other threads run meanwhile."""
    return pc.match_substring_regex(as_one_value(block), pattern)[0].as_py()


def without_backslash_escapes(block: pa.Buffer, separator: str, width: int) -> pa.Buffer:
    """Double the quotes that Data Factory and Spark escape with a backslash.

    A standard value may end in a backslash, so a record that is sound as it stands is left alone.
    """
    if not contains(block, r'\\"'):
        return block
    text = block.to_pybytes()
    standard = record_pattern(separator, width)
    escaped = record_pattern(separator, width, _BACKSLASHED)
    pieces, done, searched = [], 0, 0
    while (found := text.find(b'\\"', searched)) >= 0:
        start, floor, searched = found + 1, done, found + 2
        for _ in range(_MOST_LINES):
            start = _line_start(text, floor, start - 1)
            record = standard.match(text, start) or escaped.match(text, start)
            if record and record.end() > found:
                sound = record[0] if record.re is standard else _unescaped(record[0])
                pieces += [text[done:start], sound]
                done = searched = record.end()
            if record or start == floor:
                break
    return pa.py_buffer(b"".join([*pieces, text[done:]]))


def without_spaces_before_quotes(block: pa.Buffer, separator: str) -> pa.Buffer:
    """Drop the spaces before a quote, which Arrow takes for one only right after the separator."""
    text, separator = as_one_value(block), re.escape(separator).replace("\\\t", "\t")
    if contains(block, f'{separator} +"'):
        quoted_field = rf'(^|[{separator}\r\n]) *("(?:[^"]|"")*")'
        text = pc.replace_substring_regex(text, quoted_field, r"\1\2")
    return text[0].as_buffer()


def _line_start(text: bytes, floor: int, position: int) -> int:
    after_newline = max(floor, text.rfind(b"\n", floor, position) + 1)
    return max(after_newline, text.rfind(b"\r", after_newline, position) + 1)


def _unescaped(record: bytes) -> bytes:
    return re.sub(rb'\\["\\]', lambda escape: _ESCAPES[escape[0]], record)
