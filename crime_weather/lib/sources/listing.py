"""Define what every kind of source has in common: named files, each with a version."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date
from pathlib import PurePosixPath
from typing import BinaryIO

from natsort import natsort_keygen, ns

from crime_weather.lib.errors import DataError
from crime_weather.lib.wording import some_of

_TEXT_SUFFIXES = {".csv", ".tsv", ".psv", ".tab", ".txt"}
TABLE_SUFFIXES = _TEXT_SUFFIXES | {".gz", ".zip", ".parquet", ".xlsx", ".xlsm"}
# Data that cannot be read. Skipping it as a stray would lose its rows, so it stops the run.
UNREADABLE_SUFFIXES = {".xls", ".xlsb", ".ods", ".7z", ".rar", ".bz2", ".xz", ".zst", ".tgz"}
_STRAY_NAME = re.compile(r"(?i)\.|~\$|__MACOSX|_temporary$|_delta_log$|readme|licen[cs]e")
_PART_NAME = re.compile(r"(^|/)part[-.]\d+[^/]*$|0{8}\d{4}\.[^/]*$")
_natural = natsort_keygen(alg=ns.IGNORECASE | ns.PATH)


@dataclass(frozen=True)
class SourceFile:
    name: str  # Unique within its source, and short.
    location: str
    version: str
    size: int


@dataclass(frozen=True)
class Listing:
    files: list[SourceFile]
    skipped: list[str]
    # Why there are no files, if there are none.
    emptied: str = ""


class EmptySource(DataError):
    """A folder or prefix is there, but holds no table."""


class Connector(ABC):
    """Lists and opens the files at one address, which is its `str`."""

    # Whether a sensor can watch it. A feed's mirror changes only when a run refreshes it.
    is_watchable = True
    # What a publisher is asked to measure in. Files do not say.
    unit: str | None = None
    # The days that a feed is asked for, and whether it then holds all that there is for them.
    span: tuple[date, date] | None = None
    is_complete = False

    @property
    def canonical(self) -> str:
        """The address, spelled the same from any working folder."""
        return str(self)

    def covers(self, location: str) -> bool:
        """Tell whether a file at this location would be among its files."""
        return False

    def refresh(self) -> None:  # noqa: B027
        """Fetch what is new, if the source has to be asked for it."""

    @abstractmethod
    def list(self) -> Listing:
        """List the files as they are now, in the order to read them. Stop if there are none."""

    @abstractmethod
    def open(self, file: SourceFile) -> AbstractContextManager[BinaryIO]:
        """Open this version of the file, to be read whole."""

    def without_copies(self) -> "Connector":
        """Return the same files, for reading a little of each without downloading or keeping it."""
        return self

    def forget_all_but(self, listing: Listing) -> None:  # noqa: B027
        """Delete the copies that the source keeps of other files, if it keeps any."""


def is_part(name: str) -> bool:
    """Tell whether a file is named as Spark, Dask or BigQuery name parts, which may be empty."""
    return bool(_PART_NAME.search(name))


def is_stray(name: str) -> bool:
    path = PurePosixPath(name)
    is_data = path.suffix.lower() in TABLE_SUFFIXES | UNREADABLE_SUFFIXES
    return not is_data or any(_STRAY_NAME.match(part) for part in path.parts)


def in_natural_order(names: Iterable[str]) -> list[str]:
    return sorted(sorted(names), key=_natural)


def pick_tables(source: str, names: Iterable[str]) -> tuple[list[str], list[str]]:
    """Split the names in a folder or archive into tables, in order, and strays."""
    names = in_natural_order(names)
    tables, strays = [n for n in names if not is_stray(n)], [n for n in names if is_stray(n)]
    if not tables:
        holds = f"only {some_of(strays)}" if strays else "no files"
        raise EmptySource(
            f"{source}: it holds {holds}. Tables must end in {', '.join(sorted(TABLE_SUFFIXES))}."
        )
    return tables, strays
