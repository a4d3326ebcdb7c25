"""One load's transaction: its record in `PipelineLoads`, and the guards against losing data."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import UTC, date, datetime
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from crime_weather.lib.audit import FINGERPRINTS, LOADS, REJECTED, SUPERSEDED, UNMATCHED
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_frame
from crime_weather.lib.schema import Schema, arrow_schema
from crime_weather.lib.validation import validated
from crime_weather.lib.warehouse.backend import Backend
from crime_weather.lib.warehouse.content import Load
from crime_weather.lib.warehouse.guard import lost_days, too_much_lost
from crime_weather.lib.warehouse.tables import LiveTable, sql_table
from crime_weather.lib.wording import some_of

FORMAT_VERSION = 1
SHRINK_CHECK = "no_days_lost"

# A table without days has all its rows under None.
RowsByDay = Mapping[date | None, int]


class Change(ABC):
    """What a load does to one output. Making one only looks; its methods run in this order."""

    name: str
    rows_written: int
    rows_held: int

    @abstractmethod
    def check_safe_to_publish(self) -> list[date]:
        """Stops a load that would lose real data. Returns the days that it loses within bounds."""

    @abstractmethod
    def prepare(self) -> None:
        """The slow part, which readers do not notice."""

    @abstractmethod
    def apply(self) -> None: ...


class Transaction:
    def __init__(self, connection: sa.Connection, backend: Backend, load: Load) -> None:
        self.connection, self.backend, self.load = connection, backend, load
        self.settings = backend.settings
        self.now = datetime.now(UTC).replace(tzinfo=None, microsecond=0)
        self.loads, self.fingerprints = self.live(LOADS), self.live(FINGERPRINTS)

    def live(self, schema: Schema) -> LiveTable:
        return LiveTable(self.connection, sql_table(schema, self.backend), self.settings.take_over)

    def previous_load(self, name: str) -> Any:
        if not self.loads.is_ours:
            return None
        columns = self.loads.table.c
        of_table = sa.select(*(c for c in columns if c.name != "sources")).where(
            columns.table_name == name
        )
        previous = self.connection.execute(
            of_table.order_by(columns.load_number.desc()).limit(1)
        ).first()
        if previous and previous.format_version > FORMAT_VERSION:
            raise DataError(f"A newer release of crime-weather wrote {name}. Upgrade this one.")
        return previous

    def check_sample(self, name: str) -> None:
        """For an output that holds real data."""
        if self.load.is_sample:
            raise DataError(
                f"{name} holds real data, and the made-up sample never replaces that. "
                "Name the sources, as for the run that loaded it."
            )

    def check_shrink(self, name: str, before: RowsByDay, after: RowsByDay) -> list[date]:
        old, new = ({day or date.min: rows for day, rows in t.items()} for t in (before, after))
        if not self.settings.allow_shrink and (loss := too_much_lost(old, new)):
            raise DataError(
                f"With {some_of(self.load.file_names)}, {name} would {loss}. A file may be "
                "incomplete or missing. If that is intended, run once with CW_ALLOW_SHRINK=1.",
                SHRINK_CHECK,
            )
        return lost_days(old, new)

    def check_fewer_records(self, name: str, previous: Any) -> None:
        def used(counts: Mapping[str, int]) -> RowsByDay:
            left_out = (counts[f"rows_{action}"] for action in (REJECTED, SUPERSEDED, UNMATCHED))
            return {None: counts["rows_read"] - sum(left_out)}

        self.check_shrink(
            f"the data behind {name}", used(previous._mapping), used(self.load.counts)
        )

    def record(self, change: Change) -> None:
        loads, load = self.loads.table, self.load
        latest = self.connection.scalar(sa.select(sa.func.max(loads.c.load_number)))
        row = {
            "load_number": 1 + (latest or 0),
            "table_name": change.name,
            "run_id": load.run_id,
            "loaded_at": self.now,
            "sources": load.sources,
            "is_sample": load.is_sample,
            "rows_published": change.rows_held,
            "rows_written": change.rows_written,
            "format_version": FORMAT_VERSION,
            **load.counts,
        }
        validated(to_frame(pa.Table.from_pylist([row], arrow_schema(LOADS))), LOADS)
        self.connection.execute(sa.insert(loads).values(row))
