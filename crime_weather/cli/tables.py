"""Print tables that fit the terminal."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from crime_weather.lib.wording import shortened

LONGEST_CELL = 60
_GAP = 3


def print_table(rows: pa.Table, notes: Sequence[str] = ()) -> None:
    """`notes` go under the column names. Columns that do not fit follow in further blocks."""
    console = Console(highlight=False)
    headers = [_cell(name) for name in rows.column_names]
    for header, note in zip(headers, notes, strict=False):
        header.append(f"\n{note}", "not bold dim")
    cells = [[_cell(value) for value in column.to_pylist()] for column in rows.columns]
    widths = [
        max(line.cell_len for text in [header, *column] for line in text.split())
        for header, column in zip(headers, cells, strict=True)
    ]
    for block in _blocks(widths, console.width):
        columns = (
            Column(
                headers[at],
                justify="right" if _is_number(rows[at].type) else "left",
                overflow="fold",
            )
            for at in block
        )
        table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in zip(*(cells[at] for at in block), strict=True):
            table.add_row(*row)
        console.print()
        console.print(table)


def _blocks(widths: Sequence[int], room: int) -> Iterator[range]:
    start = 0
    for end in range(1, len(widths)):
        if sum(widths[start : end + 1]) + _GAP * (end - start) > room:
            yield range(start, end)
            start = end
    yield range(start, len(widths))


def _is_number(type: pa.DataType) -> bool:
    return pa.types.is_integer(type) or pa.types.is_floating(type) or pa.types.is_decimal(type)


def _cell(value: object) -> Text:
    """`Text` is never read as markup, and control characters are spelled out, not obeyed."""
    if value is None:
        return Text("null", "dim")
    text = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(value))
    return Text(shortened(text, LONGEST_CELL))
