"""Read the record of loads, `PipelineLoads`."""

import json
from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from crime_weather.lib.audit import LOADS
from crime_weather.lib.errors import DataError
from crime_weather.lib.row_counts import RowCounts
from crime_weather.lib.schema import Schema
from crime_weather.lib.sources.listing import SourceFile
from crime_weather.lib.warehouse.backend import Backend
from crime_weather.lib.warehouse.connection import Database
from crime_weather.lib.warehouse.tables import LiveTable, sql_table

FORMAT_VERSION = 2


class Loads:
    def __init__(self, connection: sa.Connection, backend: Backend) -> None:
        self._connection = connection
        self.live = LiveTable(connection, sql_table(LOADS, backend), backend.settings.take_over)
        self.table = self.live.table

    def latest(self, name: str) -> Any:
        """Return the last load of a table, if any."""
        load = self._newest(self.table.c.table_name == name)
        if load and load.format_version > FORMAT_VERSION:
            raise DataError(f"A newer release of crime-weather wrote {name}. Upgrade this one.")
        return load

    def numbered(self, number: int) -> Any:
        return self._newest(self.table.c.load_number == number)

    def _newest(self, where: sa.ColumnElement[bool]) -> Any:
        """Return a load's row. A column that an older format lacks is null."""
        if not self.live.is_ours:
            return None
        lacking = {column.name for column in self.live.lacking}
        columns = (sa.null().label(c.name) if c.name in lacking else c for c in self.table.c)
        newest_first = sa.select(*columns).where(where).order_by(self.table.c.load_number.desc())
        return self._connection.execute(newest_first.limit(1)).first()

    def next_number(self) -> int:
        highest = sa.select(sa.func.max(self.table.c.load_number))
        return 1 + ((self.live.is_ours and self._connection.scalar(highest)) or 0)


def counts_of(load: Any) -> RowCounts:
    """Return what became of the rows that a load read."""
    left_out = (
        load.rows_rejected,
        load.rows_superseded,
        load.rows_unmatched,
        load.rows_filtered or 0,
    )
    return RowCounts(load.rows_read, load.rows_read - sum(left_out), *left_out, load.values_nulled)


def files_of(load: Any) -> list[SourceFile]:
    return [
        SourceFile(
            file.get("name") or file["source"].replace("\\", "/").rpartition("/")[2],
            file["source"],
            file["version"],
            size=0,
        )
        for file in json.loads(load.sources)
    ]


def holds_real_data(database: Database) -> bool:
    """Tell whether any load of the database was not of a sample."""

    def any_real(connection: sa.Connection) -> bool:
        loads = Loads(connection, database.backend)
        real = sa.select(sa.func.count()).where(loads.table.c.is_sample == sa.false())
        return loads.live.is_ours and bool(connection.scalar(real))

    return database.backend.exists and database.read(any_real)


def has_loaded(database: Database, table: Schema, files: Collection[SourceFile]) -> bool:
    """Tell whether the last load of a table read these versions of these files."""

    def loaded(connection: sa.Connection) -> set[tuple[str, str]]:
        name = sql_table(table, database.backend).fullname
        load = Loads(connection, database.backend).latest(name)
        return {(file.location, file.version) for file in files_of(load)} if load else set()

    known = database.read(loaded) if database.backend.exists else set()
    return bool(known) and known.issuperset((file.location, file.version) for file in files)
