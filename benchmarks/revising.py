"""Revises rows of a crime file in the portal's layout, as the city does each night."""

import mmap
import random
import re
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.inputs import Inputs
from benchmarks.multiplying import multiply

# The line after some point, and its last time, which is `Updated On`.
_LINE = re.compile(rb"\n([^\n]*(\d\d/\d\d/\d{4} \d\d:\d\d:\d\d [AP]M)[^\n]*)(?=\n)")


def revise(file: Path, rows: int, night: int) -> None:
    """Gives so many rows, from all over the file, a later `Updated On`."""
    with file.open("r+b") as opened, mmap.mmap(opened.fileno(), 0) as text:
        for line in _some_lines(text, rows, night):
            text[line.start(2) : line.end(2)] = _updated_on(night)
    file.touch()


def write_daily_file(given: Inputs, target: Path, new: int, revised: int, night: int) -> None:
    """Writes a further day's crimes, and later versions of some from all days."""
    day = given.first_day + timedelta(days=given.days + night)
    multiply(given.file, target, new, day, 1, first_id=50_000_000 + night * 100_000)
    with (
        given.file.open("rb") as opened,
        mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as text,
        target.open("ab") as daily,
    ):
        for line in _some_lines(text, revised, night):
            before, after = text[line.start(1) : line.start(2)], text[line.end(2) : line.end(1)]
            daily.write(before + _updated_on(night) + after + b"\n")


def _some_lines(text: mmap.mmap, count: int, seed: int) -> list[re.Match[bytes]]:
    chance, lines = random.Random(seed), dict[int, re.Match[bytes]]()
    while len(lines) < count:
        if line := _LINE.search(text, chance.randrange(len(text))):
            lines[line.start()] = line
    return list(lines.values())


def _updated_on(night: int) -> bytes:
    return f"{datetime(2026, 1, 1) + timedelta(night):%m/%d/%Y %I:%M:%S %p}".encode()
