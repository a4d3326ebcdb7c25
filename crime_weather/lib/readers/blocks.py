"""Parse one block of delimited text, and notice what a CSV parser would let through."""

import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from crime_weather.lib.frames import has_byte_up_to, to_array, to_mask
from crime_weather.lib.readers import limits, quoting
from crime_weather.lib.readers.header import Header
from crime_weather.lib.readers.records import BrokenRecord, to_records
from crime_weather.lib.schema import TEXT
from crime_weather.lib.wording import excerpt

_STRAY_QUOTE = 'a stray quote (") has swallowed the rows after it. Remove or double the quote.'
_CUT_OFF = "the file ends in the middle of this row, as a broken download does. Get it again."
# What a server appends when an export fails halfway, and what a program appends when it is done.
_SERVER_ERROR = re.compile(r'(?i)"error" *: *true|<html')
_FOOTER = re.compile(r"[A-Z][a-z]+: [^,;|\t]+|\(\d+ rows?( affected)?\)")
# The API's `location` has lines for an address, which are empty, before its point.
_POINT = r"^[\s,]*\([-\d., ]+\)$"
_END = "\x03end of block\x03"


@dataclass(frozen=True)
class Layout:
    header: Header
    separator: str
    width: int
    padded: bool  # Spaces follow the separators.
    undecodable: str  # The cause to give for bytes that are not UTF-8.

    @property
    def end_mark(self) -> bytes:
        """A last row for each block. Arrow accepts an unclosed quote, which swallows this row."""
        return f"\n{_END}{self.separator * (self.width - 1)}\n".encode()


def parse_block(block: pa.Buffer, layout: Layout, ends_file: bool) -> pa.Table:
    """Return the records of a block that ends with the layout's end mark."""
    try:
        quoting.as_one_value(block).validate(full=True)
    except pa.ArrowInvalid:
        raise BrokenRecord(layout.undecodable) from None
    unterminated = ends_file and block[-len(layout.end_mark) - 1] not in b"\r\n"
    block = quoting.without_backslash_escapes(block, layout.separator, layout.width)
    if layout.padded and quoting.contains(block, '"'):
        block = quoting.without_spaces_before_quotes(block, layout.separator)

    cells, malformed = _split(block, layout)
    _check_broken_records(cells, malformed, layout, ends_file, unterminated)
    cells = _with_plain_line_breaks(cells.slice(0, len(cells) - 1).combine_chunks(), layout)
    return to_records(cells, layout.header, {at: row.text for at, row in malformed.items()})


def _split(block: pa.Buffer, layout: Layout) -> tuple[pa.Table, dict[int, pyarrow.csv.InvalidRow]]:
    malformed: dict[int, pyarrow.csv.InvalidRow] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        malformed[row.number - 1] = row
        return "skip"

    names = [str(position) for position in range(layout.width)]
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            # On one thread, Arrow numbers the malformed rows.
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=limits.LINE_BYTES
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator, newlines_in_values=True, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
        )
    except pa.ArrowInvalid:
        # Only a quoted value can be longer than the limit on lines.
        raise BrokenRecord(_STRAY_QUOTE) from None
    return cells, malformed


def _check_broken_records(
    cells: pa.Table,
    malformed: dict[int, pyarrow.csv.InvalidRow],
    layout: Layout,
    ends_file: bool,
    unterminated: bool,
) -> None:
    for position, row in malformed.items():
        if _spans_lines(row.text):
            raise BrokenRecord(f"{_STRAY_QUOTE} It starts {excerpt(row.text)}.", position + 1)
        if _SERVER_ERROR.search(row.text):
            raise BrokenRecord(_CUT_OFF, position + 1)
    last = len(cells) + len(malformed) - 1
    if last in malformed or cells.column(0)[-1].as_py() != _END:
        swallowed = last not in malformed and _spans_lines(cells.columns[-1][-1].as_py())
        raise BrokenRecord(_CUT_OFF if ends_file and not swallowed else _STRAY_QUOTE, last + 1)
    final = malformed.get(last - 1)
    is_short = final and final.actual_columns < layout.width and final.text.strip(" \x1a")
    if unterminated and final and is_short and not _FOOTER.fullmatch(final.text):
        raise BrokenRecord(_CUT_OFF, last)


def _spans_lines(text: str) -> bool:
    return len(re.findall(r"[^\r\n]+", text.partition(_END)[0])) > 1


def _with_plain_line_breaks(cells: pa.Table, layout: Layout) -> pa.Table:
    """Spell quoted line breaks as LF, having made sure that no rows hide between them."""
    for position, column in enumerate(cells.columns):
        if not has_byte_up_to(text := to_array(column), "\r"):
            continue
        text = pc.replace_substring(pc.replace_substring(text, "\r\n", "\n"), "\r", "\n")
        # Two stray quotes in one column make a sound record with a record's separators in a value.
        separators = pc.count_substring(text, layout.separator)
        swallowed = to_mask(pc.greater_equal(separators, layout.width - 1))
        swallowed = swallowed & to_mask(pc.match_substring(text, "\n"))
        if swallowed.any():
            swallowed &= ~to_mask(pc.match_substring_regex(text, _POINT))
        if swallowed.any():
            raise BrokenRecord(_STRAY_QUOTE, int(swallowed.argmax()) + 1)
        cells = cells.set_column(position, str(position), text)
    return cells
