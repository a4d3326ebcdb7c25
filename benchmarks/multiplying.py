"""Makes a large crime file from a small one, under new IDs and dates but in its own spelling."""

import csv
import re
from datetime import date, datetime, timedelta
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MOST_RECORDS, ROWS_PER_BLOCK = 10_000, 200_000
_DAY_SPELLINGS = {
    r"\d{4}-\d\d-\d\d": "%Y-%m-%d",
    r"\d\d-\d\d-\d{4}": "%m-%d-%Y",
    r"\d\d?/\d\d?/\d{4}": "%m/%d/%Y",
}


def multiply(
    source: Path, target: Path, rows: int, first_day: date, days: int, first_id: int = 20_000_000
) -> None:
    """Each copy moves further through the days, and so keeps the file's own disorder."""
    with source.open(encoding="utf-8-sig", newline="") as file:
        header, *records = islice(csv.reader(file), 1 + MOST_RECORDS)
    with source.open("rb") as file:
        header_line = file.readline()
    quote = '"' if header_line.startswith(b'"') else ""
    original = dict(enumerate(zip(*records, strict=True)))
    fields = {at: _as_fields(values, quote) for at, values in original.items()}

    def position(pattern: str) -> int | None:
        return next((at for at, name in enumerate(header) if re.match(pattern, name, re.I)), None)

    id_at, case_at, date_at, year_at = map(position, ["id$", "case", "date", "year"])
    assert case_at is not None and date_at is not None, f"{source} is not a crime file"
    calendar = [first_day + timedelta(days=n) for n in range(days)]
    dates = _Dates(original[date_at], calendar)
    years = pa.array([str(day.year) for day in calendar])
    ids, cases = _ranks(original[id_at or 0]), _ranks(original[case_at])
    copies = -(-rows // len(records))

    with target.open("wb") as file:
        file.write(header_line)
        for start in range(0, rows, ROWS_PER_BLOCK):
            copy, row = np.divmod(np.arange(start, min(rows, start + ROWS_PER_BLOCK)), len(records))
            day = (dates.ordinals[row] + copy * days // copies) % days
            serial = first_id + copy * len(records)
            new = {
                id_at: [pa.array(serial + ids[row]).cast(pa.string())],
                case_at: ["J", pa.array(serial + cases[row] - 19_000_000).cast(pa.string())],
                date_at: dates.pieces(row, day),
                year_at: [years.take(day)],
            }
            columns = (
                _join(quote, *new[at], quote) if at in new else values.take(row)
                for at, values in fields.items()
            )
            lines = pc.binary_join_element_wise(*columns, ",")
            file.write("\n".join(lines.to_pylist()).encode() + b"\n")


class _Dates:
    """Gives a row another day, and leaves it its spelling and its time."""

    def __init__(self, values: tuple[str, ...], calendar: list[date]) -> None:
        pattern = re.compile("|".join(f"({spelling})" for spelling in _DAY_SPELLINGS))
        matches = [match for value in values if (match := pattern.match(value))]
        assert len(matches) == len(values), "a date is in an unknown spelling"
        formats = list(_DAY_SPELLINGS.values())
        spellings = [(match.lastindex or 0) - 1 for match in matches]
        self.ordinals = np.array(
            [
                datetime.strptime(match[0], formats[spelling]).toordinal()
                for match, spelling in zip(matches, spellings, strict=True)
            ]
        )
        self._starts = np.array(spellings) * len(calendar)
        self._times = pa.array([match.string[match.end() :] for match in matches])
        self._days = pa.array([day.strftime(form) for form in formats for day in calendar])
        if any(len(match[0]) < len("01/01/2001") for match in matches):
            self._days = pc.replace_substring_regex(self._days, r"\b0(\d/)", r"\1")

    def pieces(self, row: np.ndarray, day: np.ndarray) -> list[pa.Array]:
        return [self._days.take(self._starts[row] + day), self._times.take(row)]


def _as_fields(values: tuple[str, ...], quote: str) -> pa.Array:
    return pa.array(
        '"' + text.replace('"', '""') + '"' if quote or re.search('[,"\n]', text) else text
        for text in values
    )


def _ranks(values: tuple[str, ...]) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _join(*pieces: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "")
