"""What the publish protocol needs from a database."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial

import pyarrow as pa
import sqlalchemy as sa

from crime_weather.schemas import columns
from crime_weather.schemas.columns import Traits

_SQL_TYPES: dict[pa.DataType, sa.types.TypeEngine] = {  # type: ignore[type-arg]
    columns.TEXT: sa.Text(),
    columns.BOOLEAN: sa.Boolean(),
    columns.INTEGER: sa.Integer(),
    columns.BIGINT: sa.BigInteger(),
    columns.DOUBLE: sa.Double(),
    columns.DATE: sa.Date(),
    columns.TIME: sa.Time(),
    columns.TIMESTAMP: sa.DateTime(),
}


class Backend(ABC):
    def __init__(self, url: sa.URL) -> None:
        self.url = url

    @abstractmethod
    def connect(self) -> sa.Connection:
        """A connection of its own, outside any pool."""

    @abstractmethod
    def lock(self, connection: sa.Connection, wait_seconds: float) -> None:
        """Keeps other runs out until the transaction ends."""

    @abstractmethod
    def load(self, connection: sa.Connection, table: sa.Table, batches: Iterator[pa.Table]) -> None:
        """Adds the rows to the table, within the connection's transaction."""

    def prepare(
        self, connection: sa.Connection, table: sa.Table, batches: Iterator[pa.Table], rows: int
    ) -> Callable[[], None]:
        """Does what it can before any real table is touched, and returns the rest.

        Where readers see a snapshot, a long load does not hold them up, so there is nothing to do.
        """
        return partial(self.load, connection, table, batches)

    def sql_type(self, column: Traits) -> sa.types.TypeEngine:  # type: ignore[type-arg]
        if pa.types.is_decimal(column.type):
            return sa.Numeric(column.type.precision, column.type.scale)
        return _SQL_TYPES[column.type]


def quoted_columns(connection: sa.Connection, table: sa.Table) -> str:
    return ", ".join(map(connection.dialect.identifier_preparer.quote_identifier, table.c.keys()))


def quoted_name(connection: sa.Connection, table: sa.Table) -> str:
    return connection.dialect.identifier_preparer.format_table(table)
