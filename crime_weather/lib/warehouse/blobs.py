"""Keep compact tables and text in the database, where a row for each value would be too slow."""

from collections.abc import Collection, Sequence

import pyarrow as pa
import pyarrow.parquet
import sqlalchemy as sa
import xxhash

from crime_weather.lib.errors import DataError
from crime_weather.lib.schema import BINARY, DATE, INTEGER, TEXT, Schema, column, table
from crime_weather.lib.warehouse.backend import Backend
from crime_weather.lib.warehouse.tables import LiveTable

NAMES_PER_DELETE = 1_000
_ROWS_PER_PAGE = 2**17


def blob_table(name: str, description: str) -> Schema:
    return table(
        name,
        description,
        {
            "name": column(TEXT, "`index`, or the blob's checksum.", required=True, length=32),
            "piece": column(INTEGER, "Counts the blob's pieces in order.", required=True),
            "content": column(
                BINARY, "A piece of JSON or Parquet.", required=True, uncompressed=True
            ),
        },
        indexes=("name",),
    )


def encode(rows: pa.Table) -> pa.Buffer:
    """Return rows as Parquet, spelled for speed: numbers as differences, and no statistics."""
    spellings = {
        field.name: "PLAIN" if field.type in (TEXT, pa.uint64()) else "DELTA_BINARY_PACKED"
        for field in rows.schema
        if field.type in (TEXT, DATE) or pa.types.is_integer(field.type)
    }
    content = pa.BufferOutputStream()
    pyarrow.parquet.write_table(
        rows,
        content,
        use_dictionary=[field.name for field in rows.schema if field.name not in spellings],
        column_encoding=spellings,
        compression={field.name: "lz4" if field.type == TEXT else "none" for field in rows.schema},
        write_statistics=False,
        write_batch_size=_ROWS_PER_PAGE,
        max_rows_per_page=_ROWS_PER_PAGE,
    )
    return content.getvalue()


def decode(content: bytes, columns: Sequence[str] | None = None) -> pa.Table:
    return pyarrow.parquet.ParquetFile(pa.BufferReader(content)).read(columns, use_threads=False)


class Blobs:
    """Named blobs in one table. A table of rows is named by its checksum, and never changes."""

    def __init__(self, connection: sa.Connection, live: LiveTable) -> None:
        self._connection, self._table = connection, live.table
        self._backend: Backend = live.table.info["backend"]
        self._to_create = None if live.is_ours else live
        names = sa.select(self._table.c.name).distinct()
        self.names = set(connection.scalars(names)) if live.is_ours else set()

    def read(self, name: str) -> bytes:
        """Return one blob. Asked for several at once, DuckDB would read all that there are."""
        columns = self._table.c
        query = sa.select(columns.content).where(columns.name == name)
        return self._backend.read_blob(self._connection, query.order_by(columns.piece))

    def read_intact(self, names: Collection[str]) -> dict[str, bytes]:
        """Return blobs that are named by their checksums, or stop."""
        with self._backend.scanning(self._connection, len(self._table.c)):
            blobs = {name: self.read(name) for name in self.names & set(names)}
        if any(xxhash.xxh3_128_hexdigest(blobs.get(name, b"")) != name for name in names):
            raise self.damaged()
        return blobs

    def damaged(self) -> DataError:
        return DataError(
            f"{self._table.fullname} is damaged or has lost rows. Restore it from a backup, or "
            "drop it, so that the next run starts it anew from the published rows."
        )

    def add(self, content: pa.Buffer) -> str:
        """Store a blob under its checksum, which is returned."""
        if (name := xxhash.xxh3_128_hexdigest(content)) not in self.names:
            self.put(name, content)
        return name

    def put(self, name: str, content: bytes | pa.Buffer) -> None:
        if self._to_create:
            self._to_create.bring_up_to_date()
            self._backend.store_as_given(self._connection, self._table.c.content)
            self._to_create = None
        self.delete({name} & self.names)
        self._backend.insert_blob(self._connection, self._table, name, content)
        self.names.add(name)

    def delete(self, names: Collection[str]) -> None:
        ordered = sorted(names)
        for start in range(0, len(ordered), NAMES_PER_DELETE):
            some = ordered[start : start + NAMES_PER_DELETE]
            self._connection.execute(self._table.delete().where(self._table.c.name.in_(some)))
        self.names -= set(names)
