"""SQL Server and Azure SQL: `bulk_copy` into a staging table, under `sp_getapplock`."""

from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from sqlalchemy.dialects import mssql

from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.frames import to_array
from crime_weather.lib.schema import DATE, ROW, SOURCE, TEXT, TIME, TIMESTAMP, Traits
from crime_weather.lib.settings import Settings
from crime_weather.lib.warehouse import sql_server_login
from crime_weather.lib.warehouse.backend import LOCK_NAME, Backend, SqlType
from crime_weather.lib.warehouse.sql_server_query import check_changes
from crime_weather.lib.wording import excerpt

ROWS_PER_CALL = 20_000
# The generic types can come out as DATETIME.
_TYPES: dict[pa.DataType, SqlType] = {
    DATE: mssql.DATE(),
    TIME: mssql.TIME(0),
    TIMESTAMP: mssql.DATETIME2(0),
}
_TO_THE_SECOND = {TIME: pa.time32("s"), TIMESTAMP: pa.timestamp("s")}
_TAKE_LOCK = sa.text(
    "DECLARE @granted int; EXEC @granted = sp_getapplock @Resource = :name, "
    "@LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = :wait; SELECT @granted"
)


class SqlServer(Backend):
    errors = sql_server_login.ERRORS
    identity_test = (
        "COLUMN_DEFAULT IS NOT NULL OR COLUMNPROPERTY(OBJECT_ID(QUOTENAME(TABLE_SCHEMA) + '.' + "
        "QUOTENAME(TABLE_NAME)), COLUMN_NAME, 'IsIdentity') = 1"
    )

    def __init__(self, url: sa.URL, settings: Settings) -> None:
        super().__init__(url.set(drivername="mssql+pymssql"), settings)

    def connect(self) -> sa.Connection:
        return sql_server_login.connect(self.url, self.settings)

    def connect_to_read(self, query: str | None) -> sa.Connection:
        if query:
            check_changes(query)
        return self.connect()

    def explain(self, error: BaseException) -> DataError:
        return sql_server_login.explain(error)

    def lock(self, connection: sa.Connection) -> None:
        wait = round(self.settings.lock_wait_seconds * 1000)
        connection.exec_driver_sql(f"SET XACT_ABORT ON; SET LOCK_TIMEOUT {wait}")
        code = connection.scalar(_TAKE_LOCK, {"name": LOCK_NAME, "wait": wait})
        if code not in (0, 1):
            raise TransientError(f"Another run is publishing (sp_getapplock gave {code}).", 1)

    def sql_type(self, column: Traits) -> SqlType:
        if column.type == TEXT:
            return mssql.NVARCHAR(column.length)
        return _TYPES[column.type] if column.type in _TYPES else super().sql_type(column)

    def prepare(
        self, connection: sa.Connection, table: sa.Table, batches: Iterator[pa.Table], rows: int
    ) -> Callable[[], object]:
        """The slow part goes to a temporary table, so that readers wait only for the copy."""
        staging = self.stage(connection, table, batches, rows)
        return lambda: connection.execute(
            table.insert().from_select(table.c.keys(), staging.select())
        )

    def temporary_table(self, name: str, *columns: sa.Column[Any]) -> sa.Table:
        return sa.Table(f"#{name}", sa.MetaData(), *columns)

    def load(self, connection: sa.Connection, table: sa.Table, batches: Iterator[pa.Table]) -> None:
        driver: Any = connection.connection.driver_connection
        for batch in batches:
            _check_long_text(batch, table)
            for start in range(0, len(batch), ROWS_PER_CALL):
                piece = batch.slice(start, ROWS_PER_CALL)
                columns = (_plain_values(to_array(piece[name])) for name in table.c.keys())  # noqa: SIM118
                try:
                    rows = zip(*columns, strict=True)
                    driver.bulk_copy(table.name, rows, batch_size=ROWS_PER_CALL + 1, tablock=True)
                except self.errors:
                    # After a fault in mid-stream, the connection cannot even roll back.
                    connection.invalidate()
                    raise


def _plain_values(column: pa.Array) -> list[Any]:
    """`bulk_copy` fails on dates and times, and on decimals that print with an exponent."""
    if column.type in _TO_THE_SECOND:
        column = column.cast(_TO_THE_SECOND[column.type])
    if pa.types.is_temporal(column.type) or pa.types.is_decimal(column.type):
        column = column.cast(TEXT)
    return column.to_pylist()


def _check_long_text(batch: pa.Table, table: sa.Table) -> None:
    """The driver's own error names neither the row nor the column."""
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
