"""List and open a source on this machine: a file, a folder or a glob."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from fsspec.utils import glob_translate

from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.sources.listing import (
    Connector,
    EmptySource,
    Listing,
    SourceFile,
    pick_tables,
)


@dataclass(frozen=True)
class LocalConnector(Connector):
    pattern: str

    def __str__(self) -> str:
        return self.pattern

    @cached_property
    def canonical(self) -> str:
        return str(Path(self.pattern).expanduser().resolve())

    def covers(self, location: str) -> bool:
        path = Path(location)
        if Path(self.canonical) in (path, path.parent):
            return True
        return bool(re.match(glob_translate(Path(self.canonical).as_posix()), path.as_posix()))

    def list(self) -> Listing:
        path = Path(self.pattern).expanduser().absolute()
        if path.is_file():
            return Listing([_describe(path.name, path)], [])
        if path.is_dir():
            found = list(_entries(path))
        else:
            # Relative as given, since the working folder's name may hold brackets.
            matches = glob.glob(str(Path(self.pattern).expanduser()), recursive=True)  # noqa: PTH207
            found = [Path(match).absolute() for match in matches]
            if not found:
                above = Path(*takewhile(lambda part: not glob.has_magic(part), path.parts))
                kind = EmptySource if above != path and above.is_dir() else DataError
                raise kind(f"{self.pattern}: no such file or folder. Looked for {path}.")
            path = Path(os.path.commonpath([match.parent for match in found]))
        files = {file.relative_to(path).as_posix(): file for file in found if file.is_file()}
        folders = sorted(f"{folder.name}/" for folder in found if folder.is_dir())
        if folders and not files:
            raise EmptySource(
                f"{self.pattern}: it holds only folders. To read those, end it with /**."
            )
        tables, strays = pick_tables(self.pattern, files)
        return Listing([_describe(name, files[name]) for name in tables], strays + folders)

    @contextmanager
    def open(self, file: SourceFile) -> Iterator[BinaryIO]:
        path = Path(file.location)
        with path.open("rb") as stream:
            yield stream
        if _describe(file.name, path) != file:
            raise TransientError(f"{file.name}: it changed during the run. Run again.", attempts=1)


def _entries(folder: Path) -> Iterator[Path]:
    """Yield what a folder holds. Subfolders such as `Year=2022` are parts of one table."""
    for entry in folder.iterdir():
        yield from _entries(entry) if "=" in entry.name and entry.is_dir() else [entry]


def _describe(name: str, path: Path) -> SourceFile:
    # The time of the last status change catches a copy that keeps the size and modified time.
    status = path.stat()
    version = f"{status.st_size}-{status.st_mtime_ns:x}-{status.st_ctime_ns:x}"
    return SourceFile(name, str(path.resolve()), version, status.st_size)
