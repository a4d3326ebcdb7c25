"""Find the layout of delimited text, and cut it into blocks that parse on their own."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import BinaryIO

import pyarrow as pa

from crime_weather.lib.errors import DataError
from crime_weather.lib.readers import limits
from crime_weather.lib.readers.blocks import Layout, parse_block
from crime_weather.lib.readers.header import NoHeader, Rows
from crime_weather.lib.readers.options import ReadOptions
from crime_weather.lib.readers.quoting import record_pattern
from crime_weather.lib.readers.records import Block, TextTable

SEPARATORS = ",;\t|"
# Short lines take many times their size once they are rows, so a batch has about this many at most.
BATCH_LINES = 250_000
_BOM = "\ufeff".encode()
_LINE_END = re.compile(rb"[\r\n]")
_NOT_TABLES = {
    rb"\s*<": "it is a web page or XML, not a table; a download may have failed. Get it again.",
    rb'\s*[\[{]\s*[{"\]]': "it is JSON, not a table. Export it as CSV.",
}

csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.LINE_BYTES))


def read_delimited(name: str, stream: BinaryIO, options: ReadOptions) -> TextTable:
    """Return the file's table, whose blocks are read from the stream as they are asked for."""
    encoding = options.encoding
    if encoding != "utf-8":
        stream = pa.transcoding_input_stream(pa.PythonFile(stream, "r"), encoding, "utf-8")
    head = stream.read(2 * limits.LINE_BYTES).removeprefix(_BOM)
    if encoding != "utf-8" and head.startswith(_BOM.decode(encoding, "replace").encode()):
        raise DataError(
            f"{name}: it is marked as UTF-8, but was to be read as {encoding}. Set "
            f"{options.encoding_setting}=utf-8, and save the source's other files as CSV UTF-8."
        )
    layout, body_start = _find_layout(name, head, options)
    line_bytes = len(head) // (1 + max(head.count(b"\n"), head.count(b"\r")))
    batch_bytes = min(options.batch_bytes, BATCH_LINES * max(1, line_bytes))
    blocks = _blocks(name, stream, head[body_start:], layout, batch_bytes)
    return TextTable(name, layout.header, blocks)


def _find_layout(name: str, head: bytes, options: ReadOptions) -> tuple[Layout, int]:
    lines = head[: 2**16].splitlines(keepends=True)
    if len(lines) <= limits.ROWS_ABOVE_HEADER:
        lines = head.splitlines(keepends=True)
    lines = lines[: limits.ROWS_ABOVE_HEADER + 1]
    if any(len(line) > limits.LINE_BYTES for line in lines):
        raise DataError(f"{name}: {limits.LINE_TOO_LONG}")
    # UTF-16 would otherwise pass for UTF-8 with a zero byte after each letter.
    if lines and b"\0" in lines[0]:
        raise DataError(f"{name}: {options.undecodable}")

    # Undecodable bytes are refused when their block is parsed; a title's do not matter.
    text = [line.decode(errors="replace") for line in lines]
    announced = re.match(r'"?sep=(.)', text[0], re.IGNORECASE) if text else None
    separators = announced[1] if announced and announced[1].isascii() else SEPARATORS

    def rows(start: int, separator: str) -> "csv.Reader":  # type: ignore[name-defined]
        return csv.reader(text[start:], delimiter=separator, skipinitialspace=True)

    def candidates() -> Iterator[tuple[Rows, tuple[str, int]]]:
        so_far: dict[str, list[list[str]]] = {separator: [] for separator in separators}
        for start in range(len(text)):
            for separator in separators:
                reader = rows(start, separator)
                so_far[separator].append(next(reader, []))
                yield so_far[separator], (separator, start + reader.line_num)

    try:
        header, (separator, header_end) = options.find_header(name, candidates())
    except NoHeader as error:
        for start, cause in _NOT_TABLES.items():
            if re.match(start, head):
                raise NoHeader(f"{name}: {cause}", resembles_table=True) from None
        raise error
    first_rows = [row for row in islice(rows(header_end, separator), 50) if any(row)]
    padded = f"{separator} " in text[header_end - 1]
    layout = Layout(
        header, separator, _width(header.cells, first_rows), padded, options.undecodable
    )
    return layout, sum(map(len, lines[:header_end]))


def _width(header: tuple[str, ...], rows: list[list[str]]) -> int:
    """Count the fields in a record. Some programs end the header, or each row, with a separator."""
    widths = {len(row) for row in rows}
    rows_end_so = widths == {len(header) + 1} and len(rows) > 1 and not any(r[-1] for r in rows)
    header_ends_so = widths == {len(header) - 1} and not header[-1]
    return widths.pop() if rows_end_so or header_ends_so else len(header)


def _blocks(
    name: str, stream: BinaryIO, rest: bytes, layout: Layout, batch_bytes: int
) -> Iterator[Block]:
    record = record_pattern(layout.separator, layout.width)
    unread, carried, wanted = memoryview(rest), b"", batch_bytes
    while True:
        # Arrow's pool reuses its memory, where each Python `bytes` this large is fresh pages.
        buffer = pa.allocate_buffer(len(carried) + wanted + len(layout.end_mark))
        block = memoryview(buffer).cast("B")
        full, size = len(carried) + wanted, len(carried) + min(wanted, len(unread))
        block[:size], unread = carried + unread[:wanted], unread[wanted:]
        while size < full and (read := stream.readinto(block[size:full])):  # type: ignore[attr-defined]
            size += read
        _check_long_lines(name, block[:size])
        is_last = size < full
        cut = size if is_last else _last_record_start(block[:size], record)
        carried, wanted = bytes(block[cut:size]), batch_bytes if cut else 2 * wanted
        if cut:
            block[cut : cut + len(layout.end_mark)] = layout.end_mark
            text = buffer[: cut + len(layout.end_mark)]
            is_open = is_last and block[cut - 1] not in b'\r\n"'
            last = (n for n, at in layout.header.columns.items() if at == layout.width - 1)
            ends_in = next(last, None) if is_open else None
            # Many small files may wait for one batch, and must not each hold a whole buffer.
            if cut < full / 2:
                text = pa.py_buffer(text.to_pybytes())
            yield Block(partial(parse_block, text, layout, is_last), cut, ends_in)
        if is_last:
            return


def _last_record_start(block: memoryview, record: re.Pattern[bytes]) -> int:
    """Return where a whole record starts, since a line end may lie within quotes. 0 if unsure."""
    starts: list[int] = []
    for reach in (2**12, 2 * limits.LINE_BYTES):
        starts = [end.end() for end in _LINE_END.finditer(block, max(0, len(block) - reach))]
        for start in reversed(starts):
            if record.match(block, start):
                return start
    # So long a stretch without a sound record stops the run wherever it is cut.
    return starts[-1] if len(block) > 2 * limits.LINE_BYTES else 0


def _check_long_lines(name: str, block: memoryview) -> None:
    for start in range(0, len(block) - limits.LINE_BYTES, 2**16):
        if not _LINE_END.search(block, start, start + limits.LINE_BYTES + 1):
            raise DataError(f"{name}: {limits.LINE_TOO_LONG}")
