"""What a load and an undo of the merged table have in common."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from crime_weather.defs.merged.ledger import Index, Ledger
from crime_weather.defs.merged.move import Move
from crime_weather.defs.merged.schema import MERGED, MERGED_ISSUES, WEATHER_COLUMNS
from crime_weather.defs.merged.settings import LoadSettings
from crime_weather.defs.merged.stored import StoredCrimes
from crime_weather.defs.weather.schema import WEATHER, WEATHER_FORECAST
from crime_weather.lib.frames import to_frame
from crime_weather.lib.hashing import row_hashes
from crime_weather.lib.versions import digest
from crime_weather.lib.warehouse.transaction import Change, Transaction
from crime_weather.lib.warehouse.writes import write_frame


class MergedChange(Change):
    """Moves the merged table, and writes its ledger, its weather and its issues with it."""

    move: Move
    forecast: pa.Table
    issues: pa.Table
    can_be_undone: bool

    def __init__(self, transaction: Transaction) -> None:
        self.transaction, self.run = transaction, transaction.work_folder.run
        self.settings = self.run.load(LoadSettings)
        self.stored = StoredCrimes(transaction)
        self.name = self.stored.merged.table.fullname
        self.last_load = transaction.loads.latest(self.name) if self.stored.merged.is_ours else None
        self.ledger = Ledger(transaction.connection, transaction.backend)

    @abstractmethod
    def next_index(self) -> Index:
        """Store the blobs of the new state, and return the index that names them."""

    @cached_property
    def index(self) -> Index:
        return self.next_index()

    @cached_property
    def counts(self) -> Mapping[str, int]:  # type: ignore[override]
        move = self.move
        return {
            "rows_added": int(move.added.sum()),
            "rows_changed": int(move.changed.sum()),
            "rows_removed": int(move.removed.sum()),
            "rows_kept": int(move.published.sum())
            - self.transaction.provenance.own_counts.published,
        }

    def prepare(self) -> None:
        move = self.move
        self.rows_held, self.rows_written = int(move.published.sum()), move.rows_written
        self.metadata = {name.replace("_", " "): count for name, count in self.counts.items()}
        tables = (WEATHER, move.after.weather), (WEATHER_FORECAST, self.forecast)
        self._writes = [
            write_frame(schema, to_frame(rows), self.transaction)
            for schema, rows in (*tables, (MERGED_ISSUES, self.issues))
        ]
        for write in self._writes:
            write.prepare()
        move.prepare(self.settings.history_days, self.can_be_undone)
        # Where nobody waits meanwhile, the ledger comes after the rows, and reuses their memory.
        if self.transaction.backend.blocks_readers:
            _ = self.index

    def apply(self) -> None:
        for write in self._writes:
            write.apply()
        self.move.apply()
        with self.transaction.backend.scanning(self.transaction.connection, len(MERGED.columns)):
            self.ledger.save(self.index)
        table: Any = self.transaction.fingerprints.table
        row = {"table_name": self.name, "day": None, "fingerprint": self._fingerprint()}
        self.transaction.connection.execute(table.delete().where(table.c.table_name == self.name))
        self.transaction.connection.execute(sa.insert(table).values(row))
        # The commit has a use for their memory.
        del self.move.entries

    def _fingerprint(self) -> str:
        """Digest the published values: those of the crimes, and of their days' weather."""
        move, weather = self.move, self.move.after.weather
        has_crimes = pa.array(list(move.published_by_day), weather.schema.field("datetime").type)
        days = weather.filter(pc.is_in(weather["datetime"], has_crimes))
        hashes = row_hashes(days.select(list(WEATHER_COLUMNS))).to_numpy()
        return digest(int(move.entries.hashes.sum(where=move.published)), int(hashes.sum()))
