"""Reaches the database that the settings name."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from crime_weather.errors import Stop
from crime_weather.settings import DEFAULT_DATABASE_URL, Settings
from crime_weather.warehouse.backend import Backend
from crime_weather.warehouse.duckdb_file import DuckDB


class Warehouse:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.backend = _backend(settings.database_url.get_secret_value())

    def __str__(self) -> str:
        """Without credentials, which can also be in the query."""
        url = self.backend.url.set(query={})
        return str(url.database) if isinstance(self.backend, DuckDB) else str(url)

    @property
    def is_default(self) -> bool:
        return self.backend.url == _backend(DEFAULT_DATABASE_URL).url

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """Commits at the end, or leaves everything as it was."""
        try:
            with self.backend.connect() as connection, connection.begin():
                self.backend.lock(connection, self.settings.lock_wait_seconds)
                yield connection
        except sa.exc.DBAPIError as error:
            raise Stop(f"The database {self} refused: {error.orig}") from None


def _backend(address: str) -> Backend:
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        raise Stop(f"CW_DATABASE_URL is not a URL such as {DEFAULT_DATABASE_URL}.") from None
    if url.get_backend_name() == "duckdb":
        return DuckDB(url)
    raise Stop(f"CW_DATABASE_URL must start with duckdb://, not {url.drivername}://.")
