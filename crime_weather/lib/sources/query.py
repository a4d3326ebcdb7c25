"""A source in the database: one column of a table or a query, handed to the reader as a file."""

import hashlib
import io
from collections.abc import Sequence
from functools import cached_property
from typing import BinaryIO

import pyarrow as pa
import sqlalchemy as sa

from crime_weather.lib.errors import DataError
from crime_weather.lib.schema import TEXT
from crime_weather.lib.sources.feeds.mirror import as_parquet
from crime_weather.lib.sources.listing import Listing, Source, SourceFile
from crime_weather.lib.warehouse.backend import ROWS_PER_FETCH
from crime_weather.lib.warehouse.catalog import find_column, find_table, live_columns, split_name
from crime_weather.lib.warehouse.connection import Warehouse
from crime_weather.lib.wording import some_of


class QuerySource(Source):
    def __init__(self, warehouse: Warehouse, column: str) -> None:
        self._warehouse, self._column = warehouse, column
        self._table, self._query = warehouse.settings.users_table, warehouse.settings.users_query
        self._name = "CW_USERS_QUERY" if self._query else self._table

    def __str__(self) -> str:
        return f"{self._name} in {self._warehouse}"

    @cached_property
    def is_unset_and_absent(self) -> bool:
        """Whether nothing names this source, and the default database does not have it."""
        warehouse = self._warehouse
        named = self._query or "users_table" in warehouse.settings.model_fields_set
        if named or not warehouse.is_default:
            return False
        return not warehouse.backend.exists or not warehouse.read(self._find_table)

    def list(self) -> Listing:
        version = hashlib.blake2b(self._content, digest_size=16).hexdigest()
        return Listing([SourceFile(self._name, str(self), version, len(self._content))], [])

    def open(self, file: SourceFile) -> BinaryIO:
        return io.BytesIO(self._content)

    @cached_property
    def _content(self) -> bytes:
        values = self._warehouse.read(self._fetch, self._query)
        if not len(values):
            raise DataError(f"{self}: it has no rows, so there is nothing to average.")
        # With a second column, a null is not taken for an empty line.
        return as_parquet(pa.table({self._column: values, "": pa.repeat(True, len(values))}))

    def _fetch(self, connection: sa.Connection) -> pa.ChunkedArray:
        if self._query:
            as_typed = connection.execution_options(no_parameters=True)
            result = as_typed.exec_driver_sql(self._query)
        else:
            result = connection.execute(self._select(connection))
        names = [*result.keys()] if result.returns_rows else []
        values = result.scalars(names.index(self._column_among(names)))
        batches = (
            pa.array([None if value is None else str(value) for value in batch], TEXT)
            for batch in values.partitions(ROWS_PER_FETCH)
        )
        return pa.chunked_array([*batches], TEXT)

    def _select(self, connection: sa.Connection) -> sa.Select[object]:
        if not (found := self._find_table(connection)):
            raise DataError(f"{self}: no such table. Set CW_USERS_TABLE or CW_USERS_QUERY.")
        name = self._column_among([*live_columns(connection, *found)])
        column = sa.Column[object](name, quote=True)
        return sa.Table(found[1], sa.MetaData(), column, schema=found[0], quote=True).select()

    def _find_table(self, connection: sa.Connection) -> tuple[str, str] | None:
        return find_table(connection, *split_name(self._table, "dbo"))

    def _column_among(self, names: Sequence[str]) -> str:
        if not (name := find_column(self._column, names)):
            raise DataError(
                f"{self}: it has no column {self._column}, only {some_of(names, 40) or 'none'}."
            )
        return name
