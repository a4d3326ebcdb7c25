"""Take the merged table from one set of rows to another, writing only those that differ.

A load and an undo are both such a move. A crime that is not published, since it waits for weather,
is superseded or has just been removed, is held in a table of its own under the hash of its values.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from crime_weather.defs.crime.schema import CRIME
from crime_weather.defs.merged.days import as_date, day_number, day_numbers, on_days
from crime_weather.defs.merged.entries import KEY_COLUMNS, Entries, Side, keys_of
from crime_weather.defs.merged.matching import differences, locate, tokens_of
from crime_weather.defs.merged.schema import CHANGES, MERGED, TOKEN, WEATHER_COLUMNS
from crime_weather.defs.merged.stored import Step, StoredCrimes
from crime_weather.defs.merged.transforms import join_weather
from crime_weather.lib.arrays import is_among, surplus, within
from crime_weather.lib.frames import dictionary_encoded, to_frame, to_table
from crime_weather.lib.hashing import row_hashes
from crime_weather.lib.parallel import on_all_cores
from crime_weather.lib.parts import Part
from crime_weather.lib.progress import Progress, log
from crime_weather.lib.schema import ORIGIN, arrow_schema, traits
from crime_weather.lib.validation import validated
from crime_weather.lib.warehouse.catalog import check_row_count
from crime_weather.lib.warehouse.transaction import Transaction
from crime_weather.lib.wording import counted

_NOTHING = np.empty(0, np.uint64)
_VALUES = list(CRIME.columns)
_CATEGORICAL = [name for name, column in CRIME.columns.items() if traits(column).categorical]


class Move:
    """The first entries are the rows of `parts`, which this run has read. The others are kept."""

    def __init__(
        self,
        transaction: Transaction,
        stored: StoredCrimes,
        entries: Entries,
        parts: Sequence[Part],
        before: Side,
        after: Side,
        is_first: bool,
    ) -> None:
        self._transaction, self.stored, self._parts = transaction, stored, parts
        self.entries, self.before, self.is_first = entries, before, is_first
        self.is_read = entries.in_first(len(parts))
        self._held = _NOTHING if is_first else stored.held_tokens()
        self._redo = np.empty(0, np.int32)
        # Where entries are only added, one search for shared IDs serves both sides.
        suspects = None if (before.among & ~after.among).any() else entries.rivals(after.among)
        old = entries.place(before, suspects)
        self.was_published, self.was_published_by_day = old.published, dict[date, int]()
        if not is_first:
            self._notice_changes_by_hand()
        self.after = replace(after, among=after.among & self._has_values(after.among))
        is_same = before.ranks == after.ranks and before.weather.equals(after.weather)
        is_same = is_same and not len(self._redo) and np.array_equal(before.among, self.after.among)
        self.placement = old if is_same else entries.place(self.after, suspects)
        self.published = self.placement.published
        self.published_by_day = entries.rows_by_day(self.published)
        self.waiting_by_day = entries.rows_by_day(self.placement.waiting)

        self.leaving, self.entering = differences(
            entries.hashes, self.was_published, self.published
        )
        self.removed, self.added = self.leaving, self.entering
        if self.leaving.any() and self.entering.any():
            old_keys, new_keys = entries.keys(self.leaving), entries.keys(self.entering)
            self.removed = within(self.leaving, surplus(old_keys, new_keys))
            self.added = within(self.entering, surplus(new_keys, old_keys))
        self._new_weather = _with_other_values(before.weather, after.weather)
        self._has_new_weather = on_days(entries.days, day_numbers(self._new_weather["datetime"]))
        self.rows_validated = 0
        self._steps: list[Step] = []

    def redo(self, first: date, last: date) -> None:
        """Have the rows of these days written anew, changed or not."""
        days = {*self.was_published_by_day, *self.published_by_day}
        wanted = [day_number(day) for day in days if first <= day <= last]
        self._redo = np.union1d(self._redo, np.array(wanted, np.int32))

    @cached_property
    def inserted(self) -> np.ndarray:
        again = on_days(self.entries.days, self._redo)
        again |= self.entries.with_same_keys(self.leaving, self.published)
        return self.entering | (self.published & again)

    @cached_property
    def changed(self) -> np.ndarray:
        revised = self.entering & ~self.added
        # By the values themselves, since a new DuckDB may hash them differently.
        if revised.any():
            revised = within(revised, ~is_among(self.entries.hashes[revised], self._read_back[2]))
        return revised | (self.published & ~self.added & self._has_new_weather)

    @property
    def rows_written(self) -> int:
        return int((self.inserted | (self.published & self._has_new_weather)).sum())

    @property
    def changes_anything(self) -> bool:
        is_same_weather = self.before.weather.equals(self.after.weather)
        moves = bool(self.leaving.any() or self.entering.any())
        return moves or not is_same_weather or bool(self._to_hold[0].any())

    def values_of(self, marked: np.ndarray) -> Iterator[pa.Table]:
        """Yield the values of some rows that leave the table, or that this run has read."""
        return on_all_cores(self._rows_of(marked))

    def prepare(self, history_days: int, can_be_undone: bool) -> None:
        """Stage all that will be written."""
        stored, entries = self.stored, self.entries
        holding, released = self._to_hold if can_be_undone else self._holding(for_undo=False)
        if self.is_first:
            live = (stored.merged, stored.held)
            execute = self._transaction.connection.execute
            self._steps = [partial(execute, each.table.delete()) for each in live]
        else:
            days = [as_date(day) for day in self._redo]
            self._steps = stored.delete_published(entries.key_columns(self.leaving), days)
            self._steps += stored.update_weather(self._new_weather)
            self._steps += stored.delete_held(released) if self.changes_anything else []
        # Readers of the database are found first, since none can run in the middle of a load.
        merged, held = self._rows_of(self.inserted), self._rows_of(holding, with_token=True)
        count = int(self.inserted.sum())
        self._steps += stored.insert(stored.merged, self._with_weather(merged, count), count)
        self._steps += stored.insert(stored.held, on_all_cores(held), int(holding.sum()))
        self._steps += self._list_changes(history_days)

    def apply(self) -> None:
        # All rows have been found, and the database has a use for this memory.
        del self.entries.ids, self.entries.days, self.entries.has_id
        tables = self.stored.merged, self.stored.held, self._changes
        for live in tables:
            live.bring_up_to_date(indexes=False)
        for step in self._steps:
            step()
        for live in tables:
            live.add_indexes()
        if self.is_first or self.leaving.any() or self.inserted.any():
            due = int(self.published.sum())
            check_row_count(self._transaction.connection, self.stored.merged.table, due)

    def _notice_changes_by_hand(self) -> None:
        """Redo the days that have lost or gained rows since the last load."""
        entries, found = self.entries, self.stored.rows_by_day()
        due = self.was_published_by_day = entries.rows_by_day(self.was_published)
        if days := [day for day in due.keys() | found.keys() if due.get(day) != found.get(day)]:
            self._redo = np.array([day_number(day) for day in days], np.int32)
            suspects = self.was_published & on_days(entries.days, self._redo)
            missing = surplus(entries.keys(suspects), keys_of(self.stored.keys_on(days)))
            self.was_published = self.was_published & ~within(suspects, missing)
            self.was_published_by_day = entries.rows_by_day(self.was_published)

    def _has_values(self, among: np.ndarray) -> np.ndarray:
        """Mark the entries whose values are somewhere. Those deleted by hand may not be."""
        hashes, at_hand = self.entries.hashes, self.is_read | self.was_published
        if not (unsure := among & ~at_hand).any():
            return among
        unsure = within(unsure, ~is_among(hashes[unsure], self._held))
        lost = (
            within(unsure, ~is_among(hashes[unsure], hashes[at_hand])) if unsure.any() else unsure
        )
        if lost.any():
            rows = counted(int(lost.sum()), "row")
            log.warning(f"{rows} that were deleted by hand stay deleted: their files have gone.")
        return ~lost

    @cached_property
    def _to_hold(self) -> tuple[np.ndarray, np.ndarray]:
        return self._holding(for_undo=True)

    def _holding(self, for_undo: bool) -> tuple[np.ndarray, np.ndarray]:
        """Mark the entries to add to the held rows, and return the tokens to drop."""
        hashes, wanted = self.entries.hashes, self.after.among & ~self.published
        if for_undo:
            earlier = self.before.among & ~self.was_published
            wanted |= self.leaving | within(earlier, is_among(hashes[earlier], self._held))
        if wanted.any():
            wanted = within(wanted, ~is_among(hashes[wanted], hashes[self.published]))
        new = within(wanted, ~is_among(hashes[wanted], self._held))
        new = within(new, ~pd.Index(hashes[new]).duplicated())
        return new, self._held[~is_among(self._held, hashes[wanted])]

    @cached_property
    def _read_back(self) -> tuple[list[Part], np.ndarray, np.ndarray]:
        """Stage the published rows that leave or are written again, with tokens and new hashes."""
        entries, again = self.entries, self.inserted & ~self.is_read
        wanted = self.leaving.copy()
        if again.any():
            wanted |= self.was_published & is_among(entries.hashes, entries.hashes[again])
        wanted |= entries.with_same_keys(wanted, self.was_published)
        if not (parts := self.stored.read_published(entries.key_columns(wanted))):
            return [], _NOTHING, _NOTHING
        keys = np.concatenate([keys_of(part.read(KEY_COLUMNS)) for part in parts])
        hashes = np.concatenate([row_hashes(part.read()).to_numpy() for part in parts])
        return parts, tokens_of(keys, hashes, entries.keys(wanted), entries.hashes[wanted]), hashes

    def _rows_of(
        self, wanted: np.ndarray, with_token: bool = False
    ) -> list[Callable[[], pa.Table]]:
        """Find the values of some entries, batch by batch."""
        hashes, readers = self.entries.hashes, list[Callable[[], pa.Table]]()
        for part, (start, end) in zip(self._parts, pairwise(self.entries.starts), strict=False):
            if (own := wanted[start:end]).any():
                readers.append(partial(_take, part, own, hashes[start:end] if with_token else None))
        tokens = hashes[wanted & ~self.is_read]
        for find in (self._pool_of_published, self._pool_of_held, self._pool_of_read):
            if len(tokens):
                parts, pool = find(tokens)
                found, tokens = locate(tokens, pool)
                starts = np.cumsum([0, *(len(part.read([], masked=False)) for part in parts)])
                for part, start, end in zip(parts, starts, starts[1:], strict=False):
                    if len(own := found[slice(*np.searchsorted(found, [start, end]))] - start):
                        own_tokens = pool[start:end] if with_token else None
                        readers.append(partial(_take, part, own, own_tokens))
        return readers

    def _pool_of_published(self, _: np.ndarray) -> tuple[Sequence[Part], np.ndarray]:
        return self._read_back[:2]

    def _pool_of_held(self, tokens: np.ndarray) -> tuple[Sequence[Part], np.ndarray]:
        parts = self.stored.read_held(np.unique(tokens[is_among(tokens, self._held)]))
        found = (part.read([TOKEN])[0].to_numpy().view(np.uint64) for part in parts)
        return parts, np.concatenate([_NOTHING, *found])

    def _pool_of_read(self, _: np.ndarray) -> tuple[Sequence[Part], np.ndarray]:
        return self._parts, self.entries.hashes[self.is_read]

    def _with_weather(
        self, readers: Sequence[Callable[[], pa.Table]], count: int
    ) -> Iterator[pa.Table]:
        weather = to_frame(self.after.weather)

        def merged(read: Callable[[], pa.Table]) -> pa.Table:
            rows = join_weather(to_frame(read()), weather)
            return to_table(validated(rows, MERGED))

        progress = Progress(f"Writing {self.stored.merged.table.fullname}", count)
        for rows in on_all_cores(partial(merged, read) for read in readers):
            yield rows
            self.rows_validated += len(rows)
            progress.add(len(rows))

    def _list_changes(self, history_days: int) -> list[Step]:
        transaction = self._transaction
        self._changes = live = transaction.live(CHANGES)
        loads, expired = transaction.loads.table.c, live.table.delete()
        if not self.is_first:
            since = sa.cast(transaction.now - timedelta(history_days), loads.loaded_at.type)
            recent = sa.select(loads.load_number).where(loads.loaded_at > since)
            expired = expired.where(live.table.c.load_number.not_in(recent))
        steps: list[Step] = [partial(transaction.connection.execute, expired)]
        if self.is_first:
            return steps
        kinds = {"added": self.added, "changed": self.changed, "removed": self.removed}
        batches = (
            rows.add_column(0, "load_number", pa.repeat(transaction.load_number, len(rows)))
            .append_column("change", pa.repeat(kind, len(rows)))
            .cast(arrow_schema(CHANGES))
            for kind, marked in kinds.items()
            for rows in self.entries.batches(marked, ["ID", "Date"])
        )
        return steps + self.stored.insert(live, batches, sum(int(m.sum()) for m in kinds.values()))


def _with_other_values(before: pa.Table, after: pa.Table) -> pa.Table:
    """Return the days that had weather, and now have other values in the published columns."""
    after = after.filter(pc.is_in(after["datetime"], before["datetime"].combine_chunks()))
    if not len(after) or before.equals(after):
        return after[:0]
    old, new = (row_hashes(days.select(list(WEATHER_COLUMNS))) for days in (before, after))
    return after.filter(pc.invert(pc.is_in(new, old)))


def _take(part: Part, rows: np.ndarray, tokens: np.ndarray | None) -> pa.Table:
    """Read a part's rows by a mask or by positions."""
    table = part.read([*_VALUES, *ORIGIN], masked=False, encoded=True)
    if tokens is not None:
        table = table.append_column(TOKEN, pa.array(tokens.view(np.int64)))
    if rows.dtype != bool:
        table = table.take(rows)
    elif not rows.all():
        table = table.filter(rows)
    # Rows that were read back from the database go into one stream with the others.
    return dictionary_encoded(table, _CATEGORICAL)
