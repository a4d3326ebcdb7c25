"""Reach the database that the settings name."""

from collections.abc import Callable
from typing import TypeVar

import pyarrow as pa
import sqlalchemy as sa

from crime_weather.lib.errors import DataError
from crime_weather.lib.retries import with_retries
from crime_weather.lib.secrets import hides_its_password
from crime_weather.lib.settings import DEFAULT_DATABASE_URL, Settings
from crime_weather.lib.warehouse.backend import Backend

T = TypeVar("T")


class Database:
    """Work that is begun within a transaction of this object becomes part of it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.backend = _backend(settings.database_url.get_secret_value(), settings)
        self._open: sa.Connection | None = None

    def __str__(self) -> str:
        return str(self.backend)

    @property
    def is_default(self) -> bool:
        return self.backend.url == _backend(DEFAULT_DATABASE_URL, self.settings).url

    def pauses_when_idle(self) -> bool:
        return self._with_retries(self.backend.pauses_when_idle)

    def transact(self, work: Callable[[sa.Connection], T], commit: bool = True) -> T:
        """Do the work under the lock, all or nothing, and anew after a transient error."""
        if self._open:
            return work(self._open)

        def attempt() -> T:
            with self.backend.transaction() as connection:
                self._open = connection
                try:
                    result = work(connection)
                finally:
                    self._open = None
                if commit:
                    # An embedded database has a use for that memory.
                    pa.default_memory_pool().release_unused()
                    connection.commit()
                return result

        return self._with_retries(attempt)

    def read(self, work: Callable[[sa.Connection], T], query: str | None = None) -> T:
        """Do work that only reads. If it runs a user's `query`, that is held to the same."""
        if self._open and not query:
            return work(self._open)

        def attempt() -> T:
            with self.backend.connect_to_read(query) as connection:
                return work(connection)

        return self._with_retries(attempt)

    def _with_retries(self, attempt: Callable[[], T]) -> T:
        errors: tuple[type[BaseException], ...] = (sa.exc.DBAPIError, *self.backend.errors)

        def explained() -> T:
            try:
                return attempt()
            except errors as error:
                stop = self.backend.explain(getattr(error, "orig", error))
                message = self.settings.without_secrets(f"Database {self}: {stop}")
                raise stop.reworded(message) from None

        return with_retries(explained, self.settings.retry_wait_seconds)


def _backend(address: str, settings: Settings) -> Backend:
    """Import only the driver that is needed."""
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        raise DataError(f"CW_DATABASE_URL is not a URL such as {DEFAULT_DATABASE_URL}.") from None
    if hides_its_password(address):
        raise DataError(
            "CW_DATABASE_URL has an @ in its password. Write it as %40, and a / in the user's name "
            "as %2F."
        )
    if url.drivername == "duckdb":
        from crime_weather.lib.warehouse.duckdb_file import DuckDB

        return DuckDB(url, settings)
    if url.drivername in ("mssql", "mssql+pymssql"):
        from crime_weather.lib.warehouse.sql_server_pymssql import Pymssql

        return Pymssql(url.set(drivername="mssql+pymssql"), settings)
    if url.drivername == "mssql+mssqlpython":
        try:
            from crime_weather.lib.warehouse.sql_server_microsoft import MssqlPython
        except ImportError as error:
            raise DataError(
                f"Microsoft's driver cannot be loaded: {error}. In this project's folder, run "
                'pip install ".[azure-sql]".'
            ) from None
        return MssqlPython(url, settings)
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        from crime_weather.lib.warehouse.postgres import Postgres

        return Postgres(url, settings)
    raise DataError(
        "CW_DATABASE_URL must start with duckdb://, mssql+pymssql://, mssql+mssqlpython:// or "
        f"postgresql+psycopg://, not {url.drivername}://."
    )
