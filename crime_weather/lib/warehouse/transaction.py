"""One load's transaction: compare, refuse what would do harm, write, and record."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from crime_weather.lib.audit import FINGERPRINTS, LOADS
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_frame
from crime_weather.lib.provenance import Provenance
from crime_weather.lib.schema import Schema, arrow_schema
from crime_weather.lib.validation import validated
from crime_weather.lib.warehouse import guard
from crime_weather.lib.warehouse.backend import Backend
from crime_weather.lib.warehouse.loads import FORMAT_VERSION, Loads, counts_of
from crime_weather.lib.warehouse.tables import LiveTable, sql_table
from crime_weather.lib.work_folder import WorkFolder


class Change(ABC):
    """What a load does to one output. Making one only looks; its methods run in this order."""

    name: str
    rows_written: int
    rows_held: int
    # What the asset's page should show of it.
    metadata: Mapping[str, Any] = {}
    lost_days: Sequence[date] = ()
    # Further columns of its row in `PipelineLoads`.
    counts: Mapping[str, int] = {}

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

    def declared(self, schema: Schema) -> sa.Table:
        return sql_table(schema, self.backend)

    def live(self, schema: Schema) -> LiveTable:
        return LiveTable(self.connection, self.declared(schema), self.settings.take_over)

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

    def check_losses(
        self, name: str, losses: Sequence[str], deleted: int, advice: str = ""
    ) -> None:
        """Stop if there are losses, in the guard's words, unless the run accepts them."""
        run = self.work_folder.run
        guard.check_losses(run, self.provenance.file_names, name, losses, deleted, advice)

    def check_records(self, name: str, previous: Any) -> None:
        """Stop if an output would rest on far fewer records or values than in its previous load."""
        before, after = counts_of(previous).published, self.provenance.own_counts.published
        losses = guard.net_losses(before - after, before) + self.blanked_since(previous)
        self.check_losses(f"the data behind {name}", losses, max(0, before - after))

    def blanked_since(self, previous: Any) -> list[str]:
        """Say which columns of the inputs have far fewer values than in the previous load."""
        losses, read = [], self.provenance.own_counts.read
        for name, before in json.loads(previous.values_filled or "{}").items():
            now = self.provenance.filled.get(name, {})
            # Values that have gone with their rows are not blanked.
            share = min(1, read / max(1, previous.rows_read))
            blanked = {
                column: before[column] * share - now[column] for column in before.keys() & now
            }
            losses += guard.value_losses(before, blanked)
        return losses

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
            "values_filled": json.dumps(self.provenance.filled),
            **change.counts,
        }
        validated(to_frame(pa.Table.from_pylist([row], arrow_schema(LOADS))), LOADS)
        self.connection.execute(sa.insert(self.loads.table).values(row))
