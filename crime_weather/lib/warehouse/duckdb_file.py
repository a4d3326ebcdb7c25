"""The embedded DuckDB database."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.schema import CreateColumn
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.frames import bytes_of
from crime_weather.lib.settings import Settings
from crime_weather.lib.sources.listing import TABLE_SUFFIXES
from crime_weather.lib.streaming import streamed
from crime_weather.lib.warehouse.backend import Backend, as_text, blob_pieces
from crime_weather.lib.warehouse.duckdb_swap import DuckDBSwap

WAIT_SECONDS = 10
ROWS_PER_READ = 245_760
# DuckDB's wording on Linux and macOS, and on Windows.
_HELD_OPEN = ("Could not set lock", "already open in", "used by another process")
_TO_WRITE = (
    # Blobs are compressed already, and trying again takes long.
    "disabled_compression_methods = 'zstd'",
    # Keeping the order makes DuckDB compress every row twice.
    "preserve_insertion_order = false",
    # Rows are compressed while they are still in the cache, and take far less memory.
    "write_buffer_row_group_count = 1",
    # Blocks are used again, where each would be fresh pages from the system.
    "block_allocator_memory = '256MB'",
    # A commit writes straight to the file. The log would be folded into it a moment later.
    "checkpoint_threshold = '0KB'",
    "auto_checkpoint_skip_wal_threshold = 0",
)
# The last is the memory that is in use and cannot go to disk.
_MEMORY_FACTS = """
    SELECT
        current_setting('threads'),
        (SELECT sum(index_count) FROM duckdb_tables()),
        sum(memory_usage_bytes)
    FROM duckdb_memory() WHERE tag NOT IN ('BASE_TABLE', 'IN_MEMORY_TABLE', 'OVERFLOW_STRINGS')
"""


class DuckDB(Backend):
    errors = (duckdb.Error,)
    swap = DuckDBSwap
    # Pieces this small fill row groups, which are written as they come and not all at the commit.
    blob_piece_bytes = 1_000

    def __init__(self, url: sa.URL, settings: Settings) -> None:
        if url.database in (None, "", ":memory:"):
            raise DataError(
                "CW_DATABASE_URL names no file. Use the form duckdb:///folder/name.duckdb."
            )
        self.path = Path(str(url.database)).expanduser().absolute()
        # DuckDB would open such a file as a table in memory, and keep nothing.
        if self.path.suffix.lower() in TABLE_SUFFIXES | {".json", ".jsonl", ".ndjson", ".zst"}:
            raise DataError(
                f"CW_DATABASE_URL names {self.path.name}. Name a file ending in .duckdb."
            )
        super().__init__(url.set(database=str(self.path)), settings)

    def __str__(self) -> str:
        return str(self.path)

    @property
    def exists(self) -> bool:
        return self.path.exists()

    def connect(self) -> sa.Connection:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise DataError(
                f"Database {self}: its folder cannot be made ({error.strerror})."
            ) from None
        connection = self._open()
        connection.exec_driver_sql("; ".join(f"SET {setting}" for setting in _TO_WRITE))
        return connection

    def connect_to_read(self, query: str | None) -> sa.Connection:
        sealed = {"enable_external_access": False, "lock_configuration": True}
        # The limit is left to `scanning`.
        return self._open(read_only=True, config={**sealed, "allowed_configs": ["memory_limit"]})

    def _open(self, **options: object) -> sa.Connection:
        return Retrying(
            retry=retry_if_exception(_is_held_open),
            stop=stop_after_delay(WAIT_SECONDS),
            wait=wait_fixed(0.2),
            reraise=True,
        )(sa.create_engine(self.url, poolclass=sa.NullPool, connect_args=options).connect)

    def explain(self, error: BaseException) -> DataError:
        if not _is_held_open(error):
            return DataError(str(error))
        return TransientError(
            "Another program has it open, such as Power BI, a notebook or the DuckDB shell, and "
            f"did not let go within {WAIT_SECONDS} seconds. Close it and run again.",
            attempts=1,
        )

    def lock(self, connection: sa.Connection) -> None:
        """Do nothing, since an open DuckDB file is locked against every other process."""

    def add_indexes(
        self, connection: sa.Connection, table: sa.Table, columns: Sequence[str]
    ) -> None:
        """Add none. DuckDB skips blocks by their ranges, and an index would only slow loads."""

    def load(self, connection: sa.Connection, table: sa.Table, batches: Iterator[pa.Table]) -> None:
        names = table.c.keys()
        wanted = (batch.select(names) for batch in batches)
        with streamed(wanted) as reader, _little_memory(connection, len(names)):
            _insert(connection, table, reader)

    def insert_blob(
        self, connection: sa.Connection, table: sa.Table, name: str, content: bytes | pa.Buffer
    ) -> None:
        _insert(connection, table, blob_pieces(name, content, self.blob_piece_bytes))

    def read_blob(self, connection: sa.Connection, pieces: sa.Select[Any]) -> bytes:
        rows = self.read(connection, pieces, pa.schema({"content": pa.binary()}))
        return b"".join(bytes_of(chunk).data for chunk in rows["content"].chunks)

    def read_batches(
        self, connection: sa.Connection, query: sa.Select[Any], layout: pa.Schema
    ) -> Iterator[pa.Table]:
        rows = _driver(connection).sql(as_text(query, connection))
        for batch in rows.to_arrow_reader(ROWS_PER_READ):
            yield pa.table(batch.columns, names=layout.names).cast(layout)

    def scanning(self, connection: sa.Connection, columns: int) -> AbstractContextManager[None]:
        return _little_memory(connection, columns)


@compiles(CreateColumn, "duckdb")
def _column_definition(create: CreateColumn, compiler: Any, **options: Any) -> str:
    is_plain = create.element.info.get("uncompressed")
    definition = compiler.visit_create_column(create, **options)
    return f"{definition} USING COMPRESSION uncompressed" if is_plain else definition


def _driver(connection: sa.Connection) -> Any:
    driver: Any = connection.connection.driver_connection
    # A result of which SQLAlchemy took only the first row is still open.
    driver.complete()
    return driver


def _insert(
    connection: sa.Connection, table: sa.Table, rows: pa.Table | pa.RecordBatchReader
) -> None:
    _driver(connection).register("incoming", rows.__arrow_c_stream__())
    incoming = sa.table("incoming", *map(sa.column, rows.schema.names))
    connection.execute(table.insert().from_select(rows.schema.names, incoming.select()))


@contextmanager
def _little_memory(connection: sa.Connection, columns: int) -> Iterator[None]:
    """DuckDB would otherwise keep all that it has read or written in its cache."""
    ((threads, indexes, in_use),) = connection.exec_driver_sql(_MEMORY_FACTS).all()
    # An index has to fit in memory.
    if not indexes:
        megabytes = threads * (80 + 2 * columns) + in_use // 10**6
        connection.exec_driver_sql(f"SET memory_limit = '{megabytes}MB'")
    yield
    connection.exec_driver_sql("RESET memory_limit")


def _is_held_open(error: BaseException) -> bool:
    return any(wording in str(error) for wording in _HELD_OPEN)
