"""What the publish protocol needs from a database."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from ipaddress import ip_address
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from crime_weather.errors import Stop
from crime_weather.schemas import columns
from crime_weather.schemas.columns import Traits
from crime_weather.settings import Settings

SqlType = sa.types.TypeEngine[Any]

# One lock for the database, since all flows share the tables of loads and fingerprints.
LOCK_NAME = "crime-weather"
RIGHTS_REMEDY = "The login needs the right to create tables, and to own the schema."

_SQL_TYPES: dict[pa.DataType, SqlType] = {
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
    # What the driver raises where it is called without SQLAlchemy.
    errors: tuple[type[BaseException], ...]

    def __init__(self, url: sa.URL, settings: Settings) -> None:
        self.url, self.settings = url, settings

    def __str__(self) -> str:
        """Without credentials, which can also be in the query."""
        return self.url.set(query={}).render_as_string(hide_password=True)

    def connect(self) -> sa.Connection:
        return sa.create_engine(self.url, poolclass=sa.NullPool).connect()

    @abstractmethod
    def explain(self, error: BaseException) -> Stop:
        """A driver's error as a stop with its remedy, or as a passing fault."""

    @abstractmethod
    def lock(self, connection: sa.Connection) -> None:
        """Keeps other runs out until the transaction ends."""

    @abstractmethod
    def load(self, connection: sa.Connection, table: sa.Table, batches: Iterator[pa.Table]) -> None:
        """Adds the rows to the table, within the connection's transaction."""

    def prepare(
        self, connection: sa.Connection, table: sa.Table, batches: Iterator[pa.Table], rows: int
    ) -> Callable[[], object]:
        """Does what it can before any real table is touched, and returns the rest.

        Where readers see a snapshot, a long load does not hold them up, so all of it can wait.
        """
        return partial(self.load, connection, table, batches)

    def sql_type(self, column: Traits) -> SqlType:
        if pa.types.is_decimal(column.type):
            return sa.Numeric(column.type.precision, column.type.scale)
        return _SQL_TYPES[column.type]


def is_this_machine(url: sa.URL) -> bool:
    host = str(url.query.get("host") or url.host or "localhost").partition("\\")[0]
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() in ("localhost", ".", "(local)") or host.startswith("/")
