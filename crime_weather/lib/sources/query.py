"""Hand one column of a table or a query to the reader, as if it were a file."""

import gc
import hashlib
import io
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet
import sqlalchemy as sa

from crime_weather.lib.errors import DataError
from crime_weather.lib.run_settings import RunSettings
from crime_weather.lib.schema import BOOLEAN, TEXT
from crime_weather.lib.settings import variable
from crime_weather.lib.sources.listing import Connector, Listing, SourceFile
from crime_weather.lib.sources.source import Source
from crime_weather.lib.warehouse.backend import ROWS_PER_FETCH
from crime_weather.lib.warehouse.catalog import find_column, find_table, live_columns, split_name
from crime_weather.lib.warehouse.connection import Database
from crime_weather.lib.wording import some_of


@dataclass(frozen=True, eq=False, kw_only=True)
class TableSource(Source):
    """A setting that names a table, of which one column is read."""

    column: str
    # The name of a setting that can give a query in the table's place.
    query_setting: str

    def is_set(self, run: RunSettings, database: Callable[[], Database]) -> bool:
        if run.given(self.name) or run.given(self.query_setting):
            return True
        find = self.connect(run, database).find_table
        return database().backend.exists and bool(database().read(find))

    def is_woken_by_a_look(self, database: Callable[[], Database]) -> bool:
        return database().pauses_when_idle()

    def connect(self, run: RunSettings, database: Callable[[], Database]) -> "QueryConnector":
        table, query = run.given(self.name) or self.default, run.given(self.query_setting)
        return QueryConnector(database(), self, table, query)


class QueryConnector(Connector):
    def __init__(
        self, database: Database, source: TableSource, table: str, query: str | None
    ) -> None:
        self._database, self._column = database, source.column
        self._table, self._query = table, query
        self._variables = variable(source.name), variable(source.query_setting)
        self._name = self._variables[1] if query else table

    def __str__(self) -> str:
        return f"{self._name} in {self._database}"

    def list(self) -> Listing:
        version = hashlib.blake2b(self._content, digest_size=16).hexdigest()
        return Listing([SourceFile(self._name, str(self), version, len(self._content))], [])

    def open(self, file: SourceFile) -> BinaryIO:
        return io.BytesIO(self._content)

    @cached_property
    def _content(self) -> bytes:
        with ExitStack() as stack:
            # Searching the driver's rows for garbage takes ten times as long as fetching them.
            if gc.isenabled():
                gc.disable()
                stack.callback(gc.enable)
            return self._database.read(self._fetch, self._query)

    def _fetch(self, connection: sa.Connection) -> bytes:
        """Compress the values as they come, to about a byte each."""
        if self._query:
            as_typed = connection.execution_options(no_parameters=True)
            result = as_typed.exec_driver_sql(self._query)
        else:
            result = connection.execute(self._select(connection))
        names = [*result.keys()] if result.returns_rows else []
        values = result.scalars(names.index(self._column_among(names)))
        # With a second column, a null is not taken for an empty line.
        layout, content = pa.schema({self._column: TEXT, "": BOOLEAN}), io.BytesIO()
        text = None
        with pyarrow.parquet.ParquetWriter(content, layout, compression="zstd") as writer:
            for batch in values.partitions(ROWS_PER_FETCH):
                text = pa.array([None if value is None else str(value) for value in batch], TEXT)
                writer.write_table(pa.table([text, pa.repeat(True, len(text))], schema=layout))
        if text is None:
            raise DataError(f"{self}: it has no rows.")
        return content.getvalue()

    def _select(self, connection: sa.Connection) -> sa.Select[object]:
        if not (found := self.find_table(connection)):
            raise DataError(f"{self}: no such table. Set {' or '.join(self._variables)}.")
        name = self._column_among([*live_columns(connection, *found)])
        column = sa.Column[object](name, quote=True)
        return sa.Table(found[1], sa.MetaData(), column, schema=found[0], quote=True).select()

    def find_table(self, connection: sa.Connection) -> tuple[str, str] | None:
        return find_table(connection, *split_name(self._table, "dbo"))

    def _column_among(self, names: Sequence[str]) -> str:
        if not (name := find_column(self._column, names)):
            raise DataError(
                f"{self}: it has no column {self._column}, only {some_of(names, 40) or 'none'}."
            )
        return name
