"""What the publish protocol needs from a database."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from ipaddress import ip_address
from typing import Any
from uuid import uuid4

import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.schema import CreateTable

from crime_weather.lib import schema as columns
from crime_weather.lib.errors import DataError
from crime_weather.lib.schema import Traits
from crime_weather.lib.settings import Settings
from crime_weather.lib.warehouse.catalog import count_rows
from crime_weather.lib.warehouse.swap import Swap

SqlType = sa.types.TypeEngine[Any]

# One lock for the database, since all flows share the tables of loads and fingerprints.
LOCK_NAME = "crime-weather"
ROWS_PER_FETCH = 50_000
RIGHTS_REMEDY = "The login needs the right to create tables, and to own the schema."

_IS_IDENTITY = (
    "SELECT COUNT(*) FROM INFORMATION_SCHEMA.COLUMNS "
    "WHERE TABLE_SCHEMA = :schema AND TABLE_NAME = :name AND COLUMN_NAME = :column AND ({})"
)
_SQL_TYPES: dict[pa.DataType, SqlType] = {
    columns.TEXT: sa.Text(),
    columns.BOOLEAN: sa.Boolean(),
    columns.INTEGER: sa.Integer(),
    columns.BIGINT: sa.BigInteger(),
    columns.DOUBLE: sa.Double(),
    columns.DATE: sa.Date(),
    columns.TIME: sa.Time(),
    columns.TIMESTAMP: sa.DateTime(),
    columns.BINARY: sa.LargeBinary(),
}


class Backend(ABC):
    # What the driver raises where it is called without SQLAlchemy.
    errors: tuple[type[BaseException], ...]
    swap: type[Swap]
    blob_piece_bytes = 2**20
    # Whether a row of INFORMATION_SCHEMA.COLUMNS is a column that the database numbers itself.
    identity_test = "IS_IDENTITY = 'YES' OR COLUMN_DEFAULT IS NOT NULL"
    # Whether readers of a table wait from its first change until the commit.
    blocks_readers = False

    def __init__(self, url: sa.URL, settings: Settings) -> None:
        self.url, self.settings = url, settings

    def __str__(self) -> str:
        """Spell the URL without credentials, which can also be in the query."""
        return self.url.set(query={}).render_as_string(hide_password=True)

    @property
    def exists(self) -> bool:
        """False only for a database that connecting would create."""
        return True

    def pauses_when_idle(self) -> bool:
        """Tell whether the database stops costing money while nobody is connected."""
        return False

    def connect(self) -> sa.Connection:
        return sa.create_engine(self.url, poolclass=sa.NullPool).connect()

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """Connect and take the lock. What is not committed by the end is undone."""
        with self.connect() as connection:
            self.lock(connection)
            yield connection

    @abstractmethod
    def connect_to_read(self, query: str | None) -> sa.Connection:
        """Connect so that a user's query, if there is one, cannot change the database."""

    @abstractmethod
    def explain(self, error: BaseException) -> DataError:
        """Turn a driver's error into a stop with its remedy, or a passing fault."""

    @abstractmethod
    def lock(self, connection: sa.Connection) -> None:
        """Keep other runs out until the transaction ends."""

    @abstractmethod
    def load(self, connection: sa.Connection, table: sa.Table, batches: Iterator[pa.Table]) -> None:
        """Add the rows to the table, within the connection's transaction."""

    @abstractmethod
    def add_indexes(
        self, connection: sa.Connection, table: sa.Table, columns: Sequence[str]
    ) -> None:
        """Index each of the columns, unless an index already begins with it."""

    def prepare(
        self, connection: sa.Connection, table: sa.Table, batches: Iterator[pa.Table], rows: int
    ) -> Callable[[], object]:
        """Do what can be done before any real table is touched, and return the rest.

        Where readers see a snapshot, a long load does not hold them up, so all of it can wait.
        """
        return partial(self.load, connection, table, batches)

    def stage(
        self, connection: sa.Connection, table: sa.Table, batches: Iterator[pa.Table], rows: int
    ) -> sa.Table:
        """Make a temporary table with the columns of `table`, filled with the batches."""
        columns = (sa.Column(column.name, column.type, quote=True) for column in table.columns)
        staging = self.create_staging(connection, f"incoming_{uuid4().hex}", *columns)
        self.load(connection, staging, batches)
        arrived = count_rows(connection, staging)
        if arrived != rows:
            raise DataError(f"Only {arrived:,} of the {rows:,} rows for {table.fullname} arrived.")
        return staging

    def read_blob(self, connection: sa.Connection, pieces: sa.Select[Any]) -> bytes:
        """Join the binary values that a query gives."""
        return b"".join(connection.scalars(pieces))

    def insert_blob(
        self, connection: sa.Connection, table: sa.Table, name: str, content: bytes | pa.Buffer
    ) -> None:
        """Add a blob in numbered pieces."""
        for row in blob_pieces(name, content, self.blob_piece_bytes).to_pylist():
            connection.execute(table.insert(), row)

    def store_as_given(self, connection: sa.Connection, column: sa.Column[Any]) -> None:  # noqa: B027
        """Keep the database from trying to compress a new column of blobs."""

    def read(self, connection: sa.Connection, query: sa.Select[Any], layout: pa.Schema) -> pa.Table:
        """Return a query's rows under the layout's names and types."""
        return pa.concat_tables(
            [layout.empty_table(), *self.read_batches(connection, query, layout)]
        )

    def read_batches(
        self, connection: sa.Connection, query: sa.Select[Any], layout: pa.Schema
    ) -> Iterator[pa.Table]:
        """Yield a query's rows. The connection can do nothing else until the last is taken."""
        for rows in connection.execute(query).partitions(ROWS_PER_FETCH):
            columns = [pa.array(values) for values in zip(*rows, strict=True)]
            yield pa.table(columns, names=layout.names).cast(layout)

    def scanning(self, connection: sa.Connection, columns: int) -> AbstractContextManager[None]:
        """Surround one pass over a large table, of which nothing need be cached."""
        return nullcontext()

    def scan(
        self, connection: sa.Connection, query: sa.Select[Any], layout: pa.Schema
    ) -> Iterator[pa.Table]:
        """Yield the rows of a query that only picks columns and rows from one large table."""
        with self.scanning(connection, len(layout)):
            yield from self.read_batches(connection, query, layout)

    def create_staging(
        self, connection: sa.Connection, name: str, *columns: sa.Column[Any]
    ) -> sa.Table:
        """Create a table that is gone once the connection is closed."""
        table = sa.Table(name, sa.MetaData(), *columns, prefixes=["TEMPORARY"])
        connection.execute(CreateTable(table))
        return table

    def is_identity(self, connection: sa.Connection, table: sa.Table, column: str) -> bool:
        names = {"schema": table.schema, "name": table.name, "column": column}
        return bool(connection.scalar(sa.text(_IS_IDENTITY.format(self.identity_test)), names))

    def sql_type(self, column: Traits) -> SqlType:
        if pa.types.is_decimal(column.type):
            return sa.Numeric(column.type.precision, column.type.scale)
        return _SQL_TYPES[column.type]


def blob_pieces(name: str, content: bytes | pa.Buffer, size: int) -> pa.Table:
    """Cut a blob into rows, without copying it."""
    bounds = pa.array([*range(0, len(content), size), len(content)], pa.int32())
    count, buffers = len(bounds) - 1, [None, bounds.buffers()[1], pa.py_buffer(content)]
    pieces = pa.Array.from_buffers(pa.binary(), count, buffers)
    return pa.table({"name": pa.repeat(name, count), "piece": range(count), "content": pieces})


def as_text(query: sa.Select[Any], connection: sa.Connection) -> str:
    """Spell a query with its values, for a driver's own fast way of reading."""
    text = str(query.compile(connection, compile_kwargs={"literal_binds": True}))
    return text.replace("%%", "%") if "format" in connection.dialect.paramstyle else text


def is_this_machine(url: sa.URL) -> bool:
    host = str(url.query.get("host") or url.host or "localhost").partition("\\")[0]
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() in ("localhost", ".", "(local)") or host.startswith("/")
