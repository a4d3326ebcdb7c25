"""Put the merged table back as it was before the last load that changed it."""

from dataclasses import replace

import numpy as np

from crime_weather.defs.merged import weather
from crime_weather.defs.merged.change import MergedChange
from crime_weather.defs.merged.entries import Entries, Side
from crime_weather.defs.merged.ledger import Index, State
from crime_weather.defs.merged.modes import ranks_of
from crime_weather.defs.merged.move import Move
from crime_weather.defs.merged.schema import MERGED_ISSUES
from crime_weather.lib.errors import DataError
from crime_weather.lib.provenance import Provenance
from crime_weather.lib.row_counts import RowCounts
from crime_weather.lib.schema import arrow_schema
from crime_weather.lib.warehouse.loads import counts_of, files_of
from crime_weather.lib.warehouse.transaction import Transaction


class Undo(MergedChange):
    can_be_undone = False

    def __init__(self, transaction: Transaction) -> None:
        super().__init__(transaction)
        ledger = self.ledger
        current, previous = ledger.index.current, ledger.index.previous
        if not (previous and self.last_load):
            raise DataError(
                f"There is nothing to undo in {self.name}. Only its latest change can be undone, "
                "and not its first load."
            )
        self._previous = previous
        chunks = [*current.chunks, *(c for c in previous.chunks if c not in current.chunks)]
        every = Entries(ledger.entries(chunks))

        def side(state: State) -> Side:
            among = np.repeat([c in state.chunks for c in chunks], [c.rows for c in chunks])
            readings = ledger.table(state.weather, weather.READINGS)
            days = weather.days_of(readings, state.weather_layers)
            return Side(among.astype(bool), ranks_of(state.crime_layers), days)

        self.move = Move(transaction, self.stored, every, [], side(current), side(previous), False)
        self.forecast = ledger.table(previous.forecast, weather.DAYS)
        self.issues = ledger.table(previous.issues, arrow_schema(MERGED_ISSUES))
        # It is recorded with the files and counts of the load that it goes back to.
        load = transaction.loads.numbered(previous.load)
        transaction.provenance = replace(
            Provenance(is_sample=self.last_load.is_sample),
            files={"": files_of(load) if load else []},
            counts={"crimes": counts_of(load) if load else RowCounts(0)},
        )

    def check_safe_to_publish(self) -> None:
        """Pass: the rows that it removes are those that it was asked to."""

    def next_index(self) -> Index:
        index = self.ledger.index
        undone = list(dict.fromkeys([*index.undone, *index.brought]))
        return Index(current=self._previous, undone=undone, next_layer=index.next_layer)
