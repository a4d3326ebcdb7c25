"""Read the sheets of an Excel workbook as text."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import BinaryIO
from zipfile import ZipFile

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from crime_weather.lib.errors import DataError
from crime_weather.lib.readers import limits
from crime_weather.lib.readers.header import Header, NoHeader
from crime_weather.lib.readers.options import ReadOptions
from crime_weather.lib.readers.parquet import BYTES_PER_CELL
from crime_weather.lib.readers.records import Block, TextTable, to_records
from crime_weather.lib.schema import TEXT

_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')


def read_workbook(name: str, file: BinaryIO, options: ReadOptions) -> Iterator[TextTable | str]:
    """Yield each sheet that holds the table, and the name of each other one."""
    _check_oversize(name, ZipFile(file))
    file.seek(0)
    try:
        workbook = CalamineWorkbook.from_filelike(file)
        sheets = {
            title: workbook.get_sheet_by_name(title, load_merged_cells=False)
            for title in workbook.sheet_names
        }
    except CalamineError as error:
        raise DataError(f"{name}: the workbook is damaged ({error}). Save it again.") from None
    labels = {name if len(sheets) == 1 else f"{name}/{title}": s for title, s in sheets.items()}
    headers, refusals = {}, []
    for label, sheet in labels.items():
        top = [list(map(_text, row)) for row in sheet.to_python(nrows=limits.ROWS_ABOVE_HEADER + 1)]
        try:
            candidates = ((top[:end], end) for end in range(1, len(top) + 1))
            headers[label] = options.find_header(label, candidates)
        except NoHeader as refusal:
            refusals.append(refusal)
    if not headers:
        raise refusals[0]
    fullest = max(len(header.columns) for header, _ in headers.values())
    for label, sheet in labels.items():
        header, start = headers.get(label, (None, 0))
        # A sheet with few of the columns is a summary of another, such as a pivot table.
        if header and len(header.columns) > fullest / 2:
            yield TextTable(
                label, header, _batches(sheet, start, header, options.batch_bytes), True
            )
        else:
            yield label


def _check_oversize(name: str, archive: ZipFile) -> None:
    members = archive.infolist()
    most = limits.most_unpacked(sum(member.compress_size for member in members))
    limits.check_unpacked(name, sum(m.file_size for m in members), min(most, limits.WORKBOOK_BYTES))
    for member in members:
        # A sheet is held as a full grid, so one cell in a far corner would take all memory.
        with archive.open(member) as xml:
            corner = _LAST_CELL.search(xml.read(4096))
        if corner:
            columns = sum((letter - 64) * 26**i for i, letter in enumerate(corner[1][::-1]))
            if columns * int(corner[2]) > limits.SHEET_CELLS:
                raise DataError(
                    f"{name}: a sheet reaches to cell {b''.join(corner.groups()).decode()}, over "
                    f"the limit of {limits.SHEET_CELLS:,} cells. Save the table as CSV."
                )


def _batches(sheet: CalamineSheet, first: int, header: Header, batch_bytes: int) -> Iterator[Block]:
    rows = sheet.to_python()[first:]
    columns = [_column_text(cells) for cells in zip(*rows, strict=True)]
    size = max(1, batch_bytes // (BYTES_PER_CELL * len(header.cells)))
    for start in range(0, len(rows), size):
        cells = pa.table([column.slice(start, size) for column in columns], names=header.cells)
        yield Block(partial(to_records, cells, header), cells.nbytes)


def _column_text(cells: Sequence[object]) -> pa.Array:
    kinds = set(map(type, cells))
    if datetime in kinds:
        # A cell at midnight looks like a date alone, but not among cells that have times.
        cells = [datetime.combine(c, time()) if type(c) is date else c for c in cells]
    return pa.array(cells if kinds == {str} else map(_text, cells), TEXT)


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    if isinstance(cell, datetime):
        # Excel stores a fraction of a day, which can fall just short of the second.
        return str((cell + timedelta(milliseconds=5)).replace(microsecond=0))
    return str(cell)
