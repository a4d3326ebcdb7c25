"""Write and read the files in which rows are staged."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, is_dataclass
from pathlib import Path
from uuid import uuid4

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from crime_weather.lib.errors import TransientError
from crime_weather.lib.frames import decoded, to_frame, to_table
from crime_weather.lib.hashing import row_hashes
from crime_weather.lib.schema import HASH, ROW, SOURCE, Schema
from crime_weather.lib.validation import validated


@dataclass(frozen=True)
class Part:
    """A staged file. It never changes, and its checksum tells when it has been damaged."""

    path: Path = field(repr=False)
    checksum: str
    rows: int
    # The name of the schema that its rows have passed.
    validated_as: str | None = None
    # The records of its source file that came before it, which were not yet known when it was cut.
    row_offset: int = 0
    # A mask of the rows that count, if some have been left out since it was written.
    mask: "Part | None" = None

    def read(
        self, columns: Sequence[str] | None = None, masked: bool = True, encoded: bool = False
    ) -> pa.Table:
        """Map the part into memory, so that only the columns that get used are ever read.

        With `encoded`, categorical columns stay the dictionaries that they were staged as.
        """
        try:
            with pa.memory_map(str(self.path)) as file:
                rows = pa.ipc.open_file(file).read_all()
        except FileNotFoundError:
            raise work_folder_vanished(self.path.parents[1]) from None
        if columns is not None:
            rows = rows.select([name for name in columns if name in rows.column_names])
        # Issues call the column `row`.
        name = "row" if self.validated_as == ISSUES_NAME else ROW
        if self.row_offset and (at := rows.schema.get_field_index(name)) >= 0:
            rows = rows.set_column(at, name, pc.add(rows[name], self.row_offset))
        if masked and self.mask:
            rows = rows.filter(self.mask.read().column(0))
        return rows if encoded else decoded(rows, but=[SOURCE])

    def is_intact(self) -> bool:
        return self.path.is_file() and _checksum(self.path) == self.checksum


ISSUES_NAME = "Issues"
# A longer frame is cut, so that no later step holds all of it.
MOST_PART_ROWS = 500_000


def work_folder_vanished(folder: Path) -> TransientError:
    return TransientError(
        f"The work folder {folder} was emptied or removed during the run. Run again.", attempts=1
    )


def write_part(folder: Path, rows: pa.Table, validated_as: str | None = None) -> Part:
    path, checksum = folder / f"{uuid4().hex}.arrow", xxhash.xxh3_64()

    class Sink:
        """Checksums the bytes on their way to the file, which spares reading them again."""

        closed = False

        def write(self, content: pa.Buffer) -> None:
            checksum.update(content)
            file.write(content)

    try:
        with path.open("wb") as file, pa.ipc.new_file(Sink(), rows.schema) as writer:
            writer.write_table(rows)
    except FileNotFoundError:
        raise work_folder_vanished(folder.parent) from None
    return Part(path, checksum.hexdigest(), len(rows), validated_as)


def write_file(folder: Path, suffix: str, write: Callable[[Path], int]) -> Part:
    """Stage a file of another format. `write` fills it, and returns its number of rows."""
    path = folder / f"{uuid4().hex}.{suffix}"
    rows = write(path)
    return Part(path, _checksum(path), rows)


def stage_rows(folder: Path, rows: pd.DataFrame, schema: Schema) -> list[Part]:
    """Validate a frame, hash each row's values and stage it. No rows make no part."""
    if rows.empty:
        return []
    table = to_table(rows)
    # Rules across columns are written for plain text.
    validated(to_frame(decoded(table)) if schema.checks or schema.unique else rows, schema)

    def stage(start: int) -> Part:
        some = table.slice(start, MOST_PART_ROWS).combine_chunks()
        hashes = row_hashes(some.select(list(schema.columns)))
        return write_part(folder, some.append_column(HASH, hashes), schema.name)

    return [stage(start) for start in range(0, len(table), MOST_PART_ROWS)]


def read_parts(parts: Iterable[Part], layout: pa.Schema) -> pa.Table:
    """Return these columns of all the parts, of which there need be none."""
    tables = [part.read(layout.names) for part in parts]
    return pa.concat_tables(tables) if tables else layout.empty_table()


def parts_in(record: object) -> Iterator[Part]:
    """Yield every part that a record mentions, however deep."""
    if isinstance(record, Part):
        yield record
    if is_dataclass(record):
        record = vars(record)
    if isinstance(record, dict | list | tuple):
        for value in record.values() if isinstance(record, dict) else record:
            yield from parts_in(value)


def _checksum(path: Path) -> str:
    checksum, buffer = xxhash.xxh3_64(), memoryview(bytearray(2**18))
    with path.open("rb", buffering=0) as file:
        while count := file.readinto(buffer):
            checksum.update(buffer[:count])
    return checksum.hexdigest()
