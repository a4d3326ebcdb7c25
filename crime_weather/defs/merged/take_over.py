"""Guard the load that takes the merged table over, and give the old table back."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from crime_weather.defs.crime.schema import CRIME
from crime_weather.defs.merged.days import as_date, day_numbers, rows_by_day
from crime_weather.defs.merged.foreign import ForeignTable
from crime_weather.defs.merged.guard import outdated_losses
from crime_weather.defs.merged.ledger import Index, Ledger
from crime_weather.defs.merged.move import Move
from crime_weather.defs.merged.schema import LEDGER, MERGED, WEATHER_COLUMNS
from crime_weather.defs.weather.schema import TEMPERATURES
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_frame, to_mask
from crime_weather.lib.parts import Part
from crime_weather.lib.provenance import Provenance
from crime_weather.lib.row_counts import RowCounts
from crime_weather.lib.schema import DOUBLE, Schema
from crime_weather.lib.warehouse import guard
from crime_weather.lib.warehouse.backend import Backend
from crime_weather.lib.warehouse.catalog import count_rows, live_columns
from crime_weather.lib.warehouse.tables import LiveTable, sql_table
from crime_weather.lib.warehouse.transaction import Change, Transaction

_ADVICE = (
    "A load cannot keep rows that it did not make, so name sources that hold them all. "
    "`crime-weather compare` shows the differences."
)


def check_take_over(move: Move, parts: Sequence[Part], transaction: Transaction) -> None:
    """Hold the load against the table that it replaces, by the limits of any other load."""
    ours, connection = move.stored.merged.table, transaction.connection
    old = ForeignTable(connection, transaction.backend, str(ours.schema), ours.name)
    total, published = count_rows(connection, old.table), int(move.published.sum())
    keys = [name for name in ("ID", "Date", "Updated On") if name in old.names]
    removed, losses = max(0, total - published), list[str]()
    if total and "ID" in keys and move.entries.has_id[move.published].all():
        rows = to_frame(old.values(keys)).dropna(subset="ID")
        rows = rows.sort_values(keys[-1], na_position="first").drop_duplicates("ID", keep="last")
        if len(rows):
            total, (removed, losses) = len(rows), _losses_by_key(pa.Table.from_pandas(rows), move)
    losses = guard.row_losses(removed, total) + losses
    if total and not losses:
        losses = _other_unit(old, move) + _blanked(old, move, parts, connection)
    transaction.check_losses(ours.fullname, losses, removed, _ADVICE)


def _losses_by_key(rows: pa.Table, move: Move) -> tuple[int, list[str]]:
    new = move.entries.select(move.published, ["ID", "Updated On"])
    positions, losses = pc.index_in(rows["ID"], new["ID"].combine_chunks()), []
    if "Date" in rows.column_names:
        dated, gone = to_mask(rows["Date"].is_valid()), to_mask(positions.is_null())
        days = day_numbers(rows["Date"].filter(dated))
        before, removed = rows_by_day(days), rows_by_day(days[gone[dated]])
        lost = sorted(removed.keys() - move.published_by_day.keys())
        losses += guard.day_losses(before, removed, lost)
    if "Updated On" in rows.column_names:
        older = pc.less(new["Updated On"].take(positions), rows["Updated On"])
        losses += outdated_losses(pc.sum(older).as_py() or 0, len(rows))
    return positions.null_count, losses


def _other_unit(old: ForeignTable, move: Move) -> list[str]:
    """The old table names no unit, so see whether its degrees fit ours better once converted."""
    weather = move.after.weather
    names = [n for n in TEMPERATURES if n in old.names and weather[n].null_count < len(weather)]
    if not names or "Date" not in old.names:
        return []
    days = old.values(["Date", names[0]])
    theirs = days[names[0]].cast(DOUBLE).to_numpy()
    positions = pc.index_in(days["Date"], weather["datetime"].combine_chunks())
    ours = weather[names[0]].take(positions).cast(DOUBLE).to_numpy()
    converted = ours * 1.8 + 32 if weather["temp_unit"][0].as_py() == "C" else (ours - 32) / 1.8
    fits_better = np.nansum(abs(theirs - converted)) < np.nansum(abs(theirs - ours))
    return ["change its temperature unit"] if fits_better else []


def _blanked(
    old: ForeignTable, move: Move, parts: Sequence[Part], connection: sa.Connection
) -> list[str]:
    """Compare the share of rows that have a value in each column."""
    counts = sa.select(sa.func.count(), *(sa.func.count(column) for column in old.table.c))
    total, *filled = connection.execute(counts.select_from(old.table)).one()
    before, after = dict(zip(old.names, filled, strict=True)), dict.fromkeys(MERGED.columns, 0)
    for part, start in zip(parts, move.entries.starts, strict=False):
        rows = part.read(list(CRIME.columns), masked=False)
        rows = rows.filter(move.published[start : start + len(rows)])
        after |= {name: after[name] + pc.count(rows[name]).as_py() for name in CRIME.columns}
    weather, by_day = move.after.weather, move.published_by_day
    crimes = np.array([by_day.get(as_date(day), 0) for day in day_numbers(weather["datetime"])])
    for own, name in WEATHER_COLUMNS.items():
        after[name] = int(crimes[to_mask(weather[own].is_valid())].sum())
    share = total / max(1, int(move.published.sum()))
    return guard.value_losses(before, {n: count - after[n] * share for n, count in before.items()})


def can_give_back(connection: sa.Connection, backend: Backend) -> bool:
    """Tell whether the last change of the merged table was to take it over."""
    is_ours = LiveTable(connection, sql_table(MERGED, backend), take_over=True).is_ours
    return is_ours and bool(Ledger(connection, backend).index.taken_over)


class GiveBack(Change):
    """Puts back the tables that a load took over, and empties the others that it filled."""

    rows_written = 0

    def __init__(self, tables: Sequence[Schema], transaction: Transaction) -> None:
        self._transaction, self._connection = transaction, transaction.connection
        self._ledger = Ledger(self._connection, transaction.backend)
        self._kept_as = self._ledger.index.taken_over
        found = (LiveTable(self._connection, transaction.declared(t), True) for t in tables)
        self._tables = [live.table for live in found if live.is_ours]
        self._merged = transaction.declared(MERGED)
        self.name = self._merged.fullname
        transaction.provenance = Provenance(counts={"crimes": RowCounts(0)})

    def check_safe_to_publish(self) -> None:
        for name in self._kept_as.values():
            if not live_columns(self._connection, str(self._merged.schema), name):
                raise DataError(f"The take-over cannot be undone: {name} is no longer there.")

    def prepare(self) -> None:
        """Pass: no row is copied."""

    def apply(self) -> None:
        self._ledger.save(Index())
        prints = self._transaction.fingerprints.table
        for table in self._tables:
            if kept_as := self._kept_as.get(table.name):
                self._transaction.backend.swap(self._connection, table).give_back(kept_as)
            elif table.name != LEDGER.name:
                self._connection.execute(table.delete())
            self._connection.execute(prints.delete().where(prints.c.table_name == table.fullname))
        self.rows_held = count_rows(self._connection, self._merged)
