"""SQL Server and Azure SQL, whichever the driver: a staged bulk load under `sp_getapplock`."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from sqlalchemy.dialects import mssql

from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.frames import decoded
from crime_weather.lib.schema import BINARY, DATE, ROW, SOURCE, TEXT, TIME, TIMESTAMP, Traits
from crime_weather.lib.settings import Settings
from crime_weather.lib.warehouse.backend import LOCK_NAME, Backend, SqlType, is_this_machine
from crime_weather.lib.warehouse.catalog import find_column
from crime_weather.lib.warehouse.sql_server_query import check_changes
from crime_weather.lib.warehouse.sql_server_swap import SqlServerSwap
from crime_weather.lib.wording import excerpt

AZURE = ".database.windows.net"
LOGIN_SECONDS, STATEMENT_SECONDS = 30, 3600
# Beyond this there is only NVARCHAR(max).
LONGEST_NVARCHAR = 4000
# The generic types can come out as DATETIME.
_TYPES: dict[pa.DataType, SqlType] = {
    DATE: mssql.DATE(),
    TIME: mssql.TIME(0),
    TIMESTAMP: mssql.DATETIME2(0),
    BINARY: mssql.VARBINARY("max"),
}
# ODBC would take a row count from inside the procedure for the answer.
_TAKE_LOCK = sa.text(
    "SET NOCOUNT ON; DECLARE @granted int; EXEC @granted = sp_getapplock @Resource = :name, "
    "@LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = :wait; "
    "SET NOCOUNT OFF; SELECT @granted"
)
_INDEXED = sa.text(
    "SELECT COL_NAME(c.object_id, c.column_id), i.type FROM sys.indexes i "
    "LEFT JOIN sys.index_columns c "
    "ON c.object_id = i.object_id AND c.index_id = i.index_id AND c.key_ordinal = 1 "
    "WHERE i.object_id = OBJECT_ID(:table)"
)
# The types of index that hold the rows themselves, and the most characters in their key.
_CLUSTERED, _LONGEST_KEY = {1, 5}, 450
_TIER = sa.text("SELECT CAST(DATABASEPROPERTYEX(DB_NAME(), 'ServiceObjective') AS NVARCHAR(128))")


class SqlServer(Backend):
    """All but the login and the bulk copy, which are the driver's."""

    swap = SqlServerSwap
    blocks_readers = True
    identity_test = (
        "COLUMN_DEFAULT IS NOT NULL OR COLUMNPROPERTY(OBJECT_ID(QUOTENAME(TABLE_SCHEMA) + '.' + "
        "QUOTENAME(TABLE_NAME)), COLUMN_NAME, 'IsIdentity') = 1"
    )

    def __init__(self, url: sa.URL, settings: Settings) -> None:
        options = ["encryption", "trust_server_certificate"]
        super().__init__(url.difference_update_query(options), settings)
        encryption, trusts_any = (str(url.query.get(name, "")).lower() for name in options)
        self.encryption = encryption or ("request" if is_this_machine(url) else "require")
        if self.encryption not in ("off", "request", "require", "strict"):
            raise DataError("In CW_DATABASE_URL, encryption must be off, request or require.")
        self.trusts_any = trusts_any in ("1", "yes", "true")
        self.verifies = self.encryption in ("require", "strict") and not self.trusts_any
        self._engine: sa.Engine | None = None
        self.is_azure = (url.host or "").lower().endswith(AZURE)
        if self.is_azure and not url.database:
            raise DataError("Azure SQL needs the database's name at the end of CW_DATABASE_URL.")

    @abstractmethod
    def bulk_copy(
        self, connection: sa.Connection, table: sa.Table, batches: Iterator[pa.Table]
    ) -> None:
        """Send batches that have just the table's columns, in its order."""

    def log_in(self, url: sa.URL, **driver_options: Any) -> sa.Connection:
        # No pool: an idle session would keep a serverless database from pausing. And no probe for
        # comments, which SQLAlchemy would take a lost connection as the answer to.
        self._engine = self._engine or sa.create_engine(
            url, poolclass=sa.NullPool, connect_args=driver_options, supports_comments=True
        )
        return self._engine.connect()

    def connect_to_read(self, query: str | None) -> sa.Connection:
        if query:
            check_changes(query)
        return self.connect()

    def pauses_when_idle(self) -> bool:
        with self.connect() as connection:
            # A serverless tier is named like GP_S_Gen5_2.
            return "_S_" in (connection.scalar(_TIER) or "")

    def lock(self, connection: sa.Connection) -> None:
        wait = round(self.settings.lock_wait_seconds * 1000)
        connection.exec_driver_sql(f"SET XACT_ABORT ON; SET LOCK_TIMEOUT {wait}")
        code = connection.scalar(_TAKE_LOCK, {"name": LOCK_NAME, "wait": wait})
        if code not in (0, 1):
            raise TransientError(f"Another run is publishing (sp_getapplock gave {code}).", 1)

    def add_indexes(
        self, connection: sa.Connection, table: sa.Table, columns: Sequence[str]
    ) -> None:
        """Cluster the table on the first, since a heap keeps the pages of deleted rows."""
        names = self.swap(connection, table)
        found = connection.execute(_INDEXED, {"table": names.name}).all()
        is_heap = _CLUSTERED.isdisjoint(kind for _, kind in found)
        for column in columns:
            length = getattr(table.c[column].type, "length", 1)
            is_indexed = find_column(column, (name for name, _ in found if name))
            if not is_indexed and length and length <= _LONGEST_KEY:
                kind, is_heap = "CLUSTERED" if is_heap else "NONCLUSTERED", False
                index = names.quote(f"crime_weather_by_{column}")
                names.execute(
                    f"CREATE {kind} INDEX {index} ON {names.name} ({names.quote(column)})"
                )

    def sql_type(self, column: Traits) -> SqlType:
        if column.type == TEXT:
            fits = (column.length or 0) <= LONGEST_NVARCHAR
            return mssql.NVARCHAR(column.length if fits else None)
        return _TYPES[column.type] if column.type in _TYPES else super().sql_type(column)

    def prepare(
        self, connection: sa.Connection, table: sa.Table, batches: Iterator[pa.Table], rows: int
    ) -> Callable[[], object]:
        """Load a staging table, so that readers wait only for the copy."""
        staging = self.stage(connection, table, batches, rows)
        return lambda: connection.execute(
            table.insert().from_select(table.c.keys(), staging.select())
        )

    def load(self, connection: sa.Connection, table: sa.Table, batches: Iterator[pa.Table]) -> None:
        def checked() -> Iterator[pa.Table]:
            for batch in batches:
                batch = decoded(batch)
                _check_long_text(batch, table)
                yield batch.select(table.c.keys())

        self.bulk_copy(connection, table, checked())


def _check_long_text(batch: pa.Table, table: sa.Table) -> None:
    """Stop at text that is too long. The driver would name neither the row nor the column."""
    for column in table.columns:
        most = getattr(column.type, "length", None)
        if not most:
            continue
        # Text never has more UTF-16 units than UTF-8 bytes, so this finds every candidate.
        for row in batch.filter(pc.greater(pc.binary_length(batch[column.name]), most)).to_pylist():
            length = len(row[column.name].encode("utf-16-le")) // 2
            if length > most:
                origin = f"{row[SOURCE]}, row {row[ROW]:,}: " if SOURCE in row else ""
                raise DataError(
                    f"{origin}{column.name} has {length:,} characters, and SQL Server's column "
                    f"holds {most:,}: {excerpt(row[column.name])}. Shorten it."
                )
