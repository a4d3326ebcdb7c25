"""One load's transaction: compare, refuse what would do harm, write, and record."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from crime_weather.lib.audit import FINGERPRINTS, LOADS
from crime_weather.lib.checks import SHRINK_CHECK
from crime_weather.lib.dataset import Provenance
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_frame
from crime_weather.lib.schema import Schema, arrow_schema
from crime_weather.lib.validation import validated
from crime_weather.lib.warehouse.backend import Backend
from crime_weather.lib.warehouse.guard import lost_days, too_much_lost
from crime_weather.lib.warehouse.loads import FORMAT_VERSION, Loads, counts_of
from crime_weather.lib.warehouse.tables import LiveTable, sql_table
from crime_weather.lib.work_folder import WorkFolder

# A table without days has all its rows under None.
RowsByDay = Mapping[date | None, int]


class Change(ABC):
    """What a load does to one output. Making one only looks; its methods run in this order."""

    name: str
    rows_written: int
    rows_held: int
    # What the asset's page should show of it.
    metadata: Mapping[str, Any] = {}
    lost_days: Sequence[date] = ()

    @abstractmethod
    def check_safe_to_publish(self) -> None:
        """Stop a load that would lose real data."""

    @abstractmethod
    def prepare(self) -> None:
        """Do the slow part, which readers do not notice."""

    @abstractmethod
    def apply(self) -> None:
        """Change the output."""


class Transaction:
    def __init__(
        self,
        connection: sa.Connection,
        backend: Backend,
        work_folder: WorkFolder,
        provenance: Provenance,
    ) -> None:
        self.connection, self.backend, self.settings = connection, backend, backend.settings
        self.work_folder, self.provenance = work_folder, provenance
        self.now = datetime.now(UTC).replace(tzinfo=None, microsecond=0)
        self.loads, self.fingerprints = Loads(connection, backend), self.live(FINGERPRINTS)
        self.load_number = self.loads.next_number()

    def live(self, schema: Schema) -> LiveTable:
        return LiveTable(self.connection, sql_table(schema, self.backend), self.settings.take_over)

    def run(self, main: Change, *others: Change) -> None:
        """Make all the changes, and record the load under the name of the main one."""
        main.check_safe_to_publish()
        # The main one last, since files cannot be rolled back.
        for change in (*others, main):
            change.prepare()
        self.loads.live.bring_up_to_date()
        self.fingerprints.bring_up_to_date()
        for change in (*others, main):
            change.apply()
        self._record(main)

    def check_not_sample(self, name: str) -> None:
        """Keep the sample out of an output that holds real data."""
        if self.provenance.is_sample:
            raise DataError(
                f"{name} holds real data, and the made-up sample never replaces that. "
                "Name the sources, as for the run that loaded it."
            )

    def check_shrink(self, name: str, before: RowsByDay, after: RowsByDay) -> list[date]:
        """Stop if too much would be lost. Return the days that are lost within bounds."""
        old, new = ({day or date.min: rows for day, rows in t.items()} for t in (before, after))
        if not self.settings.allow_shrink and (loss := too_much_lost(old, new)):
            raise DataError(
                f"With {self.provenance.file_names}, {name} would {loss}. A file may be "
                "incomplete or missing. If that is intended, run once with CW_ALLOW_SHRINK=1.",
                SHRINK_CHECK,
            )
        return lost_days(old, new)

    def check_records(self, name: str, previous: Any) -> None:
        """Stop if a summary would rest on far fewer records than in its previous load."""
        before, after = counts_of(previous).published, self.provenance.own_counts.published
        self.check_shrink(f"the data behind {name}", {None: before}, {None: after})

    def _record(self, change: Change) -> None:
        counts = self.provenance.own_counts
        files = [
            {"source": file.location, "version": file.version, "name": file.name}
            for files in self.provenance.files.values()
            for file in files
        ]
        row = {
            "load_number": self.load_number,
            "table_name": change.name,
            "run_id": self.work_folder.run.run_id,
            "loaded_at": self.now,
            "sources": json.dumps(files),
            "is_sample": self.provenance.is_sample,
            "rows_read": counts.read,
            "rows_published": change.rows_held,
            "rows_rejected": counts.rejected,
            "rows_superseded": counts.superseded,
            "rows_unmatched": counts.unmatched,
            "values_nulled": counts.nulled,
            "rows_written": change.rows_written,
            "format_version": FORMAT_VERSION,
            "rows_filtered": counts.filtered,
        }
        validated(to_frame(pa.Table.from_pylist([row], arrow_schema(LOADS))), LOADS)
        self.connection.execute(sa.insert(self.loads.table).values(row))
