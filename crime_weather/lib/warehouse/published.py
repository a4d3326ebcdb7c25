"""A dataset whose rows are a table in the database."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from crime_weather.lib.audit import FINGERPRINTS
from crime_weather.lib.dataset import Dataset
from crime_weather.lib.errors import DataError
from crime_weather.lib.hashing import row_hashes
from crime_weather.lib.parts import write_part
from crime_weather.lib.provenance import Provenance
from crime_weather.lib.row_counts import RowCounts
from crime_weather.lib.schema import DOUBLE, HASH, TEXT, Schema, extra_column, traits
from crime_weather.lib.versions import digest
from crime_weather.lib.warehouse.catalog import (
    LiveColumn,
    count_rows,
    find_column,
    find_table,
    kind_of,
    live_columns,
)
from crime_weather.lib.warehouse.connection import Database
from crime_weather.lib.warehouse.loads import Loads, files_of
from crime_weather.lib.warehouse.tables import sql_table
from crime_weather.lib.work_folder import WorkFolder


@dataclass(frozen=True, kw_only=True)
class PublishedDataset(Dataset):
    database: Database
    # For queries. The keys of its columns are the schema's names.
    table: sa.Table
    # Its last row in `PipelineLoads`, if it has one.
    last_load: Any = None
    # What this run did to it, if anything.
    change: Any = None

    @property
    def rows(self) -> int:
        return self.change.rows_held if self.change else self.counts.published

    @cached_property
    def version(self) -> str:
        stored = sql_table(FINGERPRINTS, self.database.backend).c
        query = sa.select(stored.fingerprint).where(stored.table_name == self.table.fullname)
        return digest(sorted(self.database.read(lambda c: c.scalars(query).all())))

    def query(self, select: sa.Select[Any], layout: pa.Schema) -> pa.Table:
        """Run a query, and return its rows under these names and types."""
        return self.database.read(lambda c: self.database.backend.read(c, select, layout))

    def to_arrow(self, columns: Sequence[str] | None = None) -> pa.Table:
        select, layout = self._select(columns)
        scan = partial(self.database.backend.scan, query=select, layout=layout)
        return pa.concat_tables([layout.empty_table(), *self.database.read(lambda c: [*scan(c)])])

    def head(self, count: int) -> pa.Table:
        select, layout = self._select(None)
        return self.query(select.limit(count), layout)

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        return self.staged().batches(columns)

    def staged(self) -> Dataset:
        return self._staged

    @cached_property
    def _staged(self) -> Dataset:
        def spool(connection: sa.Connection) -> list[Any]:
            batches = self.database.backend.scan(connection, *self._select(None))
            hashed = (rows.append_column(HASH, row_hashes(rows)) for rows in batches if len(rows))
            return [write_part(folder, rows, self.schema.name) for rows in hashed]

        folder = self.work_folder.staging
        parts = self.database.read(spool)
        return Dataset(self.schema, self.work_folder, parts, self.provenance)

    def _select(self, columns: Sequence[str] | None) -> tuple[sa.Select[Any], pa.Schema]:
        declared = self.schema.columns
        if unknown := [name for name in columns or () if name not in declared and name[0] != "_"]:
            raise DataError(f"{self.table.fullname} has no column {unknown[0]}.")
        names = [name for name in columns or declared if name in declared]
        layout = pa.schema({name: traits(declared[name]).type for name in names})
        return sa.select(*(self.table.c[name] for name in names)), layout


def open_table(
    database: Database, work_folder: WorkFolder, schema: Schema, change: Any = None
) -> PublishedDataset:
    """Return a table with the columns that it has now, which may differ from those declared."""
    backend, declared = database.backend, sql_table(schema, database.backend)

    def look(connection: sa.Connection) -> PublishedDataset | None:
        if not (found := find_table(connection, str(declared.schema), declared.name)):
            return None
        live = live_columns(connection, *found)
        ours = {find_column(name, live): name for name in schema.columns}
        # In the declared order, whatever order the columns were added in.
        stored = [*(name for name in ours if name), *(name for name in live if name not in ours)]
        columns = {}
        for name in stored:
            key = ours.get(name, name)
            kind = key in declared.c and kind_of(declared.c[key].type.compile(connection.dialect))
            is_declared = key in declared.c and kind == live[name].kind
            columns[key] = schema.columns[key] if is_declared else extra_column(_type(live[name]))
        table = sa.Table(
            found[1],
            sa.MetaData(),
            *(
                sa.Column(name, backend.sql_type(traits(column)), key=key, quote=True)
                for name, (key, column) in zip(stored, columns.items(), strict=True)
            ),
            schema=found[0],
            quote=True,
        )
        load = Loads(connection, backend).latest(table.fullname)
        rows = change.rows_held if change else count_rows(connection, table)
        return PublishedDataset(
            Schema(columns, name=schema.name, metadata=schema.metadata, strict=True),
            work_folder,
            provenance=Provenance(
                {"": files_of(load)} if load else {},
                bool(load and load.is_sample),
                {str(schema.name): RowCounts(rows, rows)},
            ),
            database=database,
            table=table,
            last_load=load,
            change=change,
        )

    if not (dataset := backend.exists and database.read(look)):
        raise DataError(f"{database} has no {declared.fullname} yet. Materialize its asset first.")
    return dataset


def _type(column: LiveColumn) -> pa.DataType:
    return DOUBLE if column.type.lower().startswith(("numeric", "decimal")) else column.kind or TEXT
