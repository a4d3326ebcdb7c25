"""Read and change single rows of the merged table, and of the crimes that are held back."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from crime_weather.defs.crime.schema import CRIME
from crime_weather.defs.merged.entries import KEY_COLUMNS
from crime_weather.defs.merged.ledger import in_layout
from crime_weather.defs.merged.schema import HELD, MERGED, TOKEN, WEATHER_COLUMNS
from crime_weather.lib.parts import Part, write_part
from crime_weather.lib.schema import BIGINT, DATE, arrow_schema
from crime_weather.lib.warehouse.tables import LiveTable
from crime_weather.lib.warehouse.transaction import Transaction

Step = Callable[[], object]


class StoredCrimes:
    """A method that returns steps has staged their rows, and has changed no table yet."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction, self._connection = transaction, transaction.connection
        self._backend = transaction.backend
        self.merged, self.held = transaction.live(MERGED), transaction.live(HELD)
        self._table = self.merged.table

    def rows_by_day(self) -> dict[date, int]:
        counts = sa.select(self._table.c.Date, sa.func.count()).group_by(self._table.c.Date)
        return dict(self._connection.execute(counts).all())

    def filled(self, names: Sequence[str]) -> dict[str, int]:
        counts = sa.select(*(sa.func.count(self._table.c[name]) for name in names))
        return dict(zip(names, self._connection.execute(counts).one(), strict=True))

    def keys_on(self, days: Sequence[date]) -> pa.Table:
        query = sa.select(*(self._table.c[name] for name in KEY_COLUMNS)).where(self._on(days))
        layout = pa.schema(arrow_schema(CRIME).field(name) for name in KEY_COLUMNS)
        return self._backend.read(self._connection, query, layout)

    def read_published(self, keys: pa.Table | None = None) -> list[Part]:
        """Stage the crimes with these keys, or all."""
        conditions = [sa.true()] if keys is None else self._having(keys)
        return [part for where in conditions for part in self._read(self.merged, where)]

    def held_tokens(self) -> np.ndarray:
        if not self.held.is_ours:
            return np.empty(0, np.uint64)
        query, layout = sa.select(self.held.table.c[TOKEN]), pa.schema({TOKEN: BIGINT})
        return self._backend.read(self._connection, query, layout)[0].to_numpy().view(np.uint64)

    def read_held(self, tokens: np.ndarray) -> list[Part]:
        return self._read(self.held, self._held_as(tokens)) if len(tokens) else []

    def delete_published(self, keys: pa.Table, days: Sequence[date]) -> list[Step]:
        conditions = self._having(keys) + ([self._on(days)] if days else [])
        return [self._step(self._table.delete().where(where)) for where in conditions]

    def delete_held(self, tokens: np.ndarray) -> list[Step]:
        if not len(tokens):
            return []
        return [self._step(self.held.table.delete().where(self._held_as(tokens)))]

    def insert(self, live: LiveTable, batches: Iterator[pa.Table], rows: int) -> list[Step]:
        return [self._backend.prepare(self._connection, live.table, batches, rows)] if rows else []

    def update_weather(self, days: pa.Table) -> list[Step]:
        """Give the crimes of these days their new weather, without reading them."""
        if not len(days):
            return []
        weather = days.select(list(WEATHER_COLUMNS)).rename_columns(list(WEATHER_COLUMNS.values()))
        staged = self._stage(self._table, weather)
        update = self._table.update().where(self._table.c.Date == staged.c.datetime)
        return [self._step(update.values({column.name: column for column in staged.c}))]

    def _read(self, live: LiveTable, where: sa.ColumnElement[bool]) -> list[Part]:
        wanted = arrow_schema(HELD if live is self.held else CRIME)
        lacking = {column.name for column in live.lacking}
        layout = pa.schema(field for field in wanted if field.name not in lacking)
        query = sa.select(*(live.table.c[name] for name in layout.names)).where(where)
        folder = self._transaction.work_folder.staging
        batches = self._backend.scan(self._connection, query, layout)
        return [write_part(folder, in_layout(rows, wanted)) for rows in batches if len(rows)]

    def _having(self, keys: pa.Table) -> list[sa.ColumnElement[bool]]:
        """Return up to two conditions: for the rows with an ID, and for the others."""
        columns, conditions = self._table.c, list[sa.ColumnElement[bool]]()
        if len(ids := keys.select(["ID"]).drop_null()):
            conditions.append(columns.ID.in_(self._stage(self._table, ids).select()))
        if len(cases := keys.filter(keys["ID"].is_null())):
            staged = self._stage(self._table, cases.select(KEY_COLUMNS[1:])).c
            own, wanted = (
                sa.func.upper(sa.func.coalesce(table["Case Number"], ""))
                for table in (columns, staged)
            )
            matches = sa.exists().where(staged.Date == columns.Date, own == wanted)
            conditions.append(sa.and_(columns.ID.is_(None), matches))
        return conditions

    def _on(self, days: Sequence[date]) -> sa.ColumnElement[bool]:
        staged = self._stage(self._table, pa.table({"Date": pa.array(days, DATE)}))
        return self._table.c.Date.in_(staged.select())

    def _held_as(self, tokens: np.ndarray) -> sa.ColumnElement[bool]:
        staged = self._stage(self.held.table, pa.table({TOKEN: tokens.view(np.int64)}))
        return self.held.table.c[TOKEN].in_(staged.select())

    def _stage(self, like: sa.Table, rows: pa.Table) -> sa.Table:
        columns = (sa.Column(name, like.c[name].type) for name in rows.column_names)
        layout = sa.Table(like.name, sa.MetaData(), *columns)
        return self._backend.stage(self._connection, layout, iter([rows]), len(rows))

    def _step(self, statement: Any) -> Step:
        return lambda: self._connection.execute(statement)
