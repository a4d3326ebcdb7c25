"""The embedded DuckDB database."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import sqlalchemy as sa
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

from crime_weather.errors import Stop
from crime_weather.warehouse.backend import Backend, quoted_columns, quoted_name

WAIT_SECONDS = 10
# DuckDB's wording on Linux and macOS, and on Windows.
_HELD_OPEN = ("Could not set lock", "already open in", "used by another process")


class DuckDB(Backend):
    def __init__(self, url: sa.URL) -> None:
        if url.database in (None, "", ":memory:"):
            raise Stop("CW_DATABASE_URL names no file. Use the form duckdb:///folder/name.duckdb.")
        self.path = Path(str(url.database)).expanduser().absolute()
        super().__init__(url.set(database=str(self.path)))

    def connect(self) -> sa.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        engine = sa.create_engine(self.url, poolclass=sa.NullPool)
        patiently = Retrying(
            retry=retry_if_exception(_is_held_open),
            stop=stop_after_delay(WAIT_SECONDS),
            wait=wait_fixed(0.2),
            reraise=True,
        )
        try:
            return patiently(engine.connect)
        except sa.exc.DBAPIError as error:
            if not _is_held_open(error):
                raise
        raise Stop(
            f"Another program has {self.path} open, such as Power BI, a notebook or the DuckDB "
            f"shell, and did not let go within {WAIT_SECONDS} seconds. Close it and run again."
        )

    def lock(self, connection: sa.Connection, wait_seconds: float) -> None:
        """An open DuckDB file is already locked against every other process."""

    def load(self, connection: sa.Connection, table: sa.Table, batches: Iterator[pa.Table]) -> None:
        names, first = table.c.keys(), next(batches)
        faults: list[BaseException] = []

        def stream() -> Iterator[pa.RecordBatch]:
            # DuckDB would flatten an exception into the text of its own.
            try:
                for batch in chain([first], batches):
                    yield from batch.select(names).to_batches()
            except Exception as fault:
                faults.append(fault)

        reader = pa.RecordBatchReader.from_batches(first.select(names).schema, stream())
        # Keeping the order makes DuckDB compress every row twice.
        connection.exec_driver_sql("SET preserve_insertion_order = false")
        driver = connection.connection.driver_connection
        driver.register("incoming", reader.__arrow_c_stream__())  # type: ignore[union-attr]
        into = f"{quoted_name(connection, table)} ({quoted_columns(connection, table)})"
        connection.exec_driver_sql(f"INSERT INTO {into} SELECT * FROM incoming")
        if faults:
            raise faults[0]


def _is_held_open(error: BaseException) -> bool:
    return any(wording in str(error) for wording in _HELD_OPEN)
