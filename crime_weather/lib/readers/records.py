"""Turn a batch of cells, from any kind of file, into the records that count."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.lib.frames import bytes_of, has_byte_up_to, to_array, to_mask
from crime_weather.lib.readers.header import Header, simplified
from crime_weather.lib.schema import MALFORMED, TEXT

_PADDING = ' \t"\ufeff\x1a'


class BrokenRecord(Exception):
    """Reading cannot go on past this record. `row` counts within its batch."""

    def __init__(self, cause: str, row: int | None = None) -> None:
        super().__init__(cause, row)
        self.cause, self.row = cause, row


class Block(NamedTuple):
    """Some records of a table, which can be read on any thread or worker."""

    read: Callable[[], pa.Table]
    size: int  # In bytes of text.
    # The last column, if the file ends in its value with no line break, as a cut one can.
    ends_in: str | None = None


@dataclass(frozen=True)
class TableHeader:
    """What is known of a table before its rows are read."""

    name: str
    cells: tuple[str, ...]
    columns: list[str]
    absent: list[str]
    ignored: list[str]
    is_sheet: bool


@dataclass(frozen=True)
class TextTable:
    """A file, an archive's member or a sheet."""

    name: str
    header: Header
    batches: Iterator[Block]
    is_sheet: bool = False

    @property
    def summary(self) -> TableHeader:
        found = self.header
        return TableHeader(
            self.name, found.cells, found.names, found.absent, found.ignored, self.is_sheet
        )


def to_records(
    cells: pa.Table, header: Header, malformed: Mapping[int, str] | None = None
) -> pa.Table:
    """Return one row for each record, under the schema's names.

    `malformed` holds the text of records that are not in `cells`, by their position among all.
    Empty rows and repeats of the header are no records.
    """
    malformed = malformed or {}
    records = pa.table({name: cells.column(at) for name, at in header.columns.items()})
    for name, places in header.parts.items():
        parts = (pc.utf8_trim_whitespace(cells.column(at)) for at in places)
        records = records.append_column(name, pc.binary_join_element_wise(*parts, " "))
    for name, value in header.constants.items():
        records = records.append_column(name, pa.repeat(value, len(records)))
    fillers = _filler_rows(cells, header)
    if not malformed and not len(fillers):
        return records.append_column(MALFORMED, pa.nulls(len(records), TEXT))
    is_malformed = np.zeros(len(cells) + len(malformed), bool)
    is_malformed[list(malformed)] = True
    counts = np.ones(len(is_malformed), bool)
    counts[np.flatnonzero(~is_malformed)[fillers]] = False
    counts[[at for at, text in malformed.items() if not text.strip(_PADDING + ",;|")]] = False

    def positions(among: np.ndarray) -> pa.Array:
        return pa.array((np.cumsum(among) - 1)[counts], mask=~among[counts])

    texts = pa.array(malformed.values(), TEXT).take(positions(is_malformed))
    return records.take(positions(~is_malformed)).append_column(MALFORMED, texts)


def _filler_rows(cells: pa.Table, header: Header) -> np.ndarray:
    """Return the rows that hold nothing but blanks, or this header again."""
    names = {"", *header.spellings}
    for cell in (*header.cells, *header.spellings.values()):
        names |= {cell.lower(), cell.lower().replace(" ", "_"), simplified(cell)}
    known = pa.array(names, TEXT)

    def among_known(text: pa.ChunkedArray) -> pa.Array:
        return pc.is_in(pc.ascii_lower(pc.utf8_trim(text.fill_null(""), _PADDING)), known)

    # One column rules out nearly every row, so the others are looked at in few.
    first = to_array(cells.column(min(header.columns.values())).fill_null(""))
    if _are_all_keys(first, max(len(name.encode()) for name in names)):
        return np.empty(0, np.intp)
    rows = np.flatnonzero(to_mask(among_known(first)))
    if not len(rows):
        return rows
    columns = [pc.utf8_trim(column.fill_null(""), _PADDING) for column in cells.take(rows).columns]
    filled = np.array([to_mask(pc.not_equal(column, "")) for column in columns])
    named = (filled & [to_mask(among_known(column)) for column in columns]).sum(axis=0)
    fillers, own_meaning = filled.sum(axis=0) == 0, header.meaning(header.cells)
    for index in np.flatnonzero(named >= min(2, len(header.columns))):
        meaning = header.meaning(column[index].as_py() for column in columns)
        if any(meaning[at] != own_meaning[at] for at in header.columns.values()):
            raise BrokenRecord(
                "a second header has other columns, or has them in another order. "
                "Keep the files that were joined here apart, in one folder.",
                int(rows[index]) + 1,
            )
        fillers[index] = True
    return rows[fillers]


def _are_all_keys(text: pa.Array, longest_name: int) -> bool:
    """Tell quickly that each value is a number, or an unpadded code too long for a name."""
    if (pc.min(pc.binary_length(text)).as_py() or 0) > longest_name:
        return (
            not has_byte_up_to(text, max(filter(str.isascii, _PADDING)))
            and bytes_of(text).max() < 128
        )
    return not pc.ascii_is_decimal(text).false_count
