"""Open a file by what it is: text, gzip, zip, Parquet or a workbook."""

import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any, BinaryIO, cast
from zipfile import BadZipFile, ZipFile

import pyarrow as pa

from crime_weather.lib.errors import DataError
from crime_weather.lib.readers import limits
from crime_weather.lib.readers.delimited import read_delimited
from crime_weather.lib.readers.header import NoHeader
from crime_weather.lib.readers.options import ReadOptions
from crime_weather.lib.readers.records import TextTable
from crime_weather.lib.schema import table_traits
from crime_weather.lib.sources.listing import UNREADABLE_SUFFIXES, SourceFile, is_part, pick_tables

_GZIP, _ZIP, _PARQUET, _OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"
_DEEPEST_NESTING = 2


@dataclass(frozen=True)
class Reader(ReadOptions):
    """Reads the files of one source."""

    def tables(self, file: SourceFile, stream: BinaryIO) -> Iterator[TextTable | str]:
        """Yield each table in the file, and the name of each stray.

        A table's batches must be taken before the next table, within `naming_faults`.
        """
        reader = replace(self, location=file.location)
        return reader._open(file.name, stream, limits.most_unpacked(file.size), depth=0)

    @contextmanager
    def naming_faults(self, name: str) -> Iterator[None]:
        """Turn what libraries raise about a file into a stop that names it."""
        try:
            yield
        except UnicodeError:
            raise DataError(f"{name}: {self.undecodable}") from None
        except (EOFError, BadZipFile, gzip.BadGzipFile, zlib.error, pa.ArrowInvalid) as error:
            raise DataError(f"{name}: it is damaged or cut off ({error}). Get it again.") from None
        except (OSError, NotImplementedError) as error:
            raise DataError(f"{name}: it cannot be read ({error}).") from None

    def _open(self, name: str, file: BinaryIO, most: int, depth: int) -> Iterator[TextTable | str]:
        start = file.read(4)
        file.seek(0)
        suffix = PurePosixPath(name).suffix.lower()
        if (start != _ZIP and not self._wants(name)) or (not start and is_part(name)):
            yield name
            return
        if start == _OLD_EXCEL or suffix in UNREADABLE_SUFFIXES or depth > _DEEPEST_NESTING:
            raise DataError(
                f"{name}: this kind of file cannot be read. Unpack it, or save it without a "
                "password as .csv, .xlsx or .parquet."
            )
        if start.startswith(_GZIP):
            unpacked = io.BufferedReader(_Bounded(name, gzip.GzipFile(fileobj=file), most))
            yield from self._open(name, cast(BinaryIO, unpacked), most, depth + 1)
        elif start == _ZIP:
            yield from self._open_zip(name, file, most, depth)
        elif start == _PARQUET:
            from crime_weather.lib.readers.parquet import read_parquet

            yield read_parquet(name, file, self)
        else:
            try:
                yield read_delimited(name, file, self)
            except NoHeader as error:
                # Among other files, a .txt with none of our columns is somebody's notes.
                if suffix != ".txt" or error.resembles_table:
                    raise
                yield name

    def _wants(self, name: str) -> bool:
        return bool(re.search(table_traits(self.schema).file_names, name))

    def _open_zip(
        self, name: str, file: BinaryIO, most: int, depth: int
    ) -> Iterator[TextTable | str]:
        archive = ZipFile(file)
        members = {member.filename: member for member in archive.infolist() if not member.is_dir()}
        if "xl/workbook.xml" in members:
            from crime_weather.lib.readers.workbook import read_workbook

            sheets = read_workbook(name, file, self)
            yield from sheets if self._wants(name) else [name]
            return
        limits.check_unpacked(name, sum(member.file_size for member in members.values()), most)
        tables, strays = pick_tables(name, members)
        copies = Counter(member.filename for member in archive.infolist())
        if twice := [table for table in tables if copies[table] > 1]:
            raise DataError(
                f"{name}: it holds {copies[twice[0]]} files named {twice[0]}, which may be parts "
                "or versions. Pack it again, with a name of its own for each file that counts."
            )
        yield from (f"{name}/{stray}" for stray in strays)
        for table in tables:
            if members[table].flag_bits & 1:
                raise DataError(f"{name}: it has a password. Unpack it, and use what it holds.")
            with archive.open(table) as member:
                yield from self._open(f"{name}/{table}", cast(BinaryIO, member), most, depth + 1)


class _Bounded(io.RawIOBase):
    """Gzip does not tell its true unpacked size, so that is checked on the way."""

    def __init__(self, name: str, stream: gzip.GzipFile, most: int) -> None:
        self._name, self._stream, self._most = name, stream, most

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._stream.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        count = self._stream.readinto(memoryview(buffer)[: limits.MB])
        limits.check_unpacked(self._name, self._stream.tell(), self._most)
        return count
