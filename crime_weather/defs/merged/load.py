"""Load what a run has read into the merged table, beside the rows that earlier loads left."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from itertools import chain, count

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.defs.merged import weather
from crime_weather.defs.merged.accounting import account_for
from crime_weather.defs.merged.change import MergedChange
from crime_weather.defs.merged.days import as_date, day_number, day_numbers, on_days
from crime_weather.defs.merged.entries import Entries, Side
from crime_weather.defs.merged.guard import check_move, lost_days
from crime_weather.defs.merged.incoming import NO_LAYER, listed_source, pieces_of, with_layers
from crime_weather.defs.merged.ledger import ENTRY, LAYER, REJECTED_ROW, Chunk, Index, Layer, State
from crime_weather.defs.merged.migration import adopt
from crime_weather.defs.merged.modes import (
    Listed,
    Plan,
    by_layer,
    in_layers,
    plan_load,
    ranks_of,
    rolled_off,
    staying,
)
from crime_weather.defs.merged.move import Move
from crime_weather.defs.merged.take_over import check_take_over
from crime_weather.lib.arrays import is_among, surplus, within
from crime_weather.lib.audit import ISSUES, REJECTED
from crime_weather.lib.dataset import Dataset
from crime_weather.lib.errors import DataError
from crime_weather.lib.parts import read_parts, write_part
from crime_weather.lib.schema import HASH, KEY, ORIGIN, TEXT, arrow_schema
from crime_weather.lib.sources.listing import Connector
from crime_weather.lib.warehouse.transaction import Transaction

# Each load adds a chunk of entries. Past this many small ones, they are joined.
MOST_SMALL_CHUNKS, SMALL_CHUNK_ROWS = 32, 50_000


class Load(MergedChange):
    can_be_undone = True

    def __init__(
        self,
        crimes: Dataset,
        readings: Dataset,
        connectors: tuple[Connector, Connector],
        transaction: Transaction,
    ) -> None:
        super().__init__(transaction)
        self._crimes, self._readings, self._dates = crimes, readings, self.settings.dates
        # Real data replaces the sample, however small it is, and so does another sample.
        was_sample = bool(self.last_load and self.last_load.is_sample)
        self._mode = "replace" if was_sample else self.settings.load_mode
        self._is_guarded = self.stored.merged.is_ours and not was_sample
        is_first = not (self._is_guarded or (was_sample and transaction.provenance.is_sample))
        is_first |= was_sample and not self.ledger.exists
        if self.stored.merged.exists and not was_sample:
            transaction.check_not_sample(self.name)

        all_readings = [part.read(masked=False) for part in readings.parts]
        past = [rows.filter(pc.field("datetime") <= self.run.today) for rows in all_readings]
        batches = (part.read([HASH, "Date", *ORIGIN], masked=False) for part in crimes.parts)
        listed_crimes = listed_source(connectors[0], crimes.provenance, batches, "Date")
        listed_weather = listed_source(connectors[1], readings.provenance, past, "datetime")
        self._index = Index() if is_first else self.ledger.index
        if not (is_first or self.ledger.exists):
            self._index = adopt(self, crimes, past, listed_crimes, listed_weather)
        self._before = self._index.current
        self._numbers = count(self._index.next_layer)

        weather_sides = self._load_weather(listed_weather, past, all_readings)
        self._load_crimes(listed_crimes, *weather_sides, is_first)
        for dataset, plan in ((crimes, self._plan), (readings, self._weather_plan)):
            if dataset.provenance.emptied and (self._mode == "replace" or not plan.is_known):
                raise DataError(dataset.provenance.emptied)
        is_redone = self.settings.full_reload or self.stored.merged.lacking or self._dates
        if is_redone and not is_first:
            self.move.redo(*(self._dates or (date.min, date.max)))
        counts, issues = account_for(crimes, self.move)
        self.issues = pa.concat_tables([issues, readings.issues()])
        staged = [write_part(transaction.work_folder.staging, self.issues)]
        transaction.provenance = replace(
            transaction.provenance, counts={"crimes": counts}, issues=staged
        )

    def check_safe_to_publish(self) -> None:
        move, files = self.move, self.transaction.provenance.file_names or "no files"
        if not move.published.any() and (move.placement.waiting.any() or not self._is_guarded):
            crimes = move.entries.days[move.after.among]
            days = day_numbers(move.after.weather["datetime"])
            raise DataError(
                f"No crime has weather: the crimes in {_extent(self._crimes, crimes)}, and the "
                f"weather in {_extent(self._readings, days)}. Get weather for the same dates."
            )
        if self._is_guarded:
            exempt = rolled_off(self._plan, move.entries.layers, move.entries.days)
            exempt |= on_days(move.entries.days, self._rolled_off_weather)
            check_move(move, exempt, self._plan.layers, self.run, files)
        elif self.stored.merged.kept_as and not self.run.settings.allow_shrink:
            check_take_over(move, self._crimes.parts, self.transaction)
        self.lost_days = lost_days(move)

    def next_index(self) -> Index:
        move, index, before = self.move, self._index, self._before
        chunks, rejected = self._save_entries(), self._rejected_rows()
        in_use = [rejected[LAYER].unique().to_pylist(), *(chunk.layers for chunk in chunks)]
        last, newest = max(move.published_by_day, default=None), before.newest
        if not newest or newest[0] != last:
            newest = (last, self.run.today) if last else None
        state = State(
            load=before.load,
            crime_layers=_in_use(self._plan.layers, chain(*in_use)),
            chunks=chunks,
            rejected=self.ledger.add(rejected),
            weather_layers=_in_use(self._weather_plan.layers, self._weather[LAYER].to_pylist()),
            weather=self.ledger.add(self._weather),
            forecast=self.ledger.add(self.forecast),
            issues=self.ledger.add(self.issues),
            newest=newest,
        )
        if state != before:
            state.load = self.transaction.load_number
        index = index.model_copy(update={"current": state, "next_layer": next(self._numbers)})
        index.undone = [] if self.settings.full_reload else index.undone
        if self.stored.merged.kept_as:
            tables = [self.stored.merged, *(write.live for write in self._writes)]
            index.taken_over = {live.table.name: live.kept_as for live in tables if live.kept_as}
        if move.changes_anything and not move.is_first:
            index.previous, index.taken_over = before, {}
            index.brought = [
                (layer.location, layer.version)
                for plan in (self._plan, self._weather_plan)
                for layer in plan.incoming.values()
                if layer.number in plan.added
            ]
        return index

    def _plan_for(
        self, layers: Sequence[Layer], listed: Listed, rows: Iterator[pa.Table], day: str
    ) -> Plan:
        days: dict[int, set[date]] = {}

        def days_of(numbers: Collection[int]) -> list[date]:
            for table in rows:
                for found in table.group_by([LAYER, day]).aggregate([]).to_pylist():
                    days.setdefault(found[LAYER], set()).add(found[day])
            return list(set().union(*(days.get(number, ()) for number in numbers)))

        undone = [] if self.settings.full_reload else self._index.undone
        return plan_load(layers, listed, self._mode, self._dates, undone, days_of, self._numbers)

    def _load_weather(
        self, listed: Listed, past: list[pa.Table], everything: list[pa.Table]
    ) -> tuple[pa.Table, pa.Table]:
        """Work out the readings to keep. Return the days that had weather, and that will have."""
        before = self._before
        kept = self.ledger.table(before.weather, weather.READINGS)
        plan = self._plan_for(before.weather_layers, listed, iter([kept]), "datetime")
        incoming, ahead = (
            pa.concat_tables(with_layers(rows, plan.incoming) for rows in tables)
            if tables
            else weather.READINGS.empty_table()
            for tables in (past, everything)
        )
        self._weather_plan = plan
        self._weather = weather.readings_after(kept, incoming, plan, self._dates)
        kept_days = day_numbers(kept["datetime"])
        self._rolled_off_weather = kept_days[rolled_off(plan, kept[LAYER].to_numpy(), kept_days)]
        days = weather.days_of(self._weather, plan.layers)
        forecast = self.ledger.table(before.forecast if plan.is_known else None, weather.DAYS)
        ahead = ahead.filter(pc.field(LAYER) != NO_LAYER)
        self.forecast = weather.forecast_after(forecast, ahead, days, self.run.today)
        return weather.days_of(kept, before.weather_layers), days

    def _load_crimes(
        self, listed: Listed, old_weather: pa.Table, new_weather: pa.Table, is_first: bool
    ) -> None:
        before, parts = self._before, self._crimes.parts

        def stored_days() -> Iterator[pa.Table]:
            yield from (piece.read([LAYER, "Date"]) for piece in self.ledger.entries(before.chunks))

        # Only a file that starts later than before needs its days counted, which is seldom.
        plan = self._plan_for(before.crime_layers, listed, stored_days(), "Date")
        self._plan, unchanged = plan, plan.unchanged
        small = [chunk.blob for chunk in before.chunks if chunk.rows < SMALL_CHUNK_ROWS]
        self._joined = set(small) if len(small) > MOST_SMALL_CHUNKS else set()
        # The entries of an unchanged file are at hand in its staged rows.
        self._chunks = [
            chunk
            for chunk in before.chunks
            if chunk.blob in self._joined or not unchanged.issuperset(chunk.layers)
        ]
        every = Entries([*pieces_of(parts, plan.incoming), *self.ledger.entries(self._chunks)])

        is_read = every.in_first(len(parts))
        is_unchanged = in_layers(unchanged, every.layers)
        self._shadowed = is_unchanged & ~is_read
        was = is_unchanged == is_read
        will = was & staying(plan, every.layers, every.days)
        self._new = is_read & ~is_unchanged & (every.layers != NO_LAYER)
        if self._dates:
            first, last = map(day_number, self._dates)
            self._new &= (every.days >= first) & (every.days <= last)
        will &= ~self._repeated_in_new_version(every, will)
        sides = (
            Side(was, ranks_of(before.crime_layers), old_weather),
            Side(will | self._new, ranks_of(plan.layers), new_weather),
        )
        self.move = Move(self.transaction, self.stored, every, parts, *sides, is_first)

    def _repeated_in_new_version(self, every: Entries, stays: np.ndarray) -> np.ndarray:
        """Mark the rows that would stay from a file's old version, though its new one has them."""
        plan = self._plan
        if not plan.revised:
            return np.zeros(len(every), bool)
        old = stays & in_layers(plan.revised, every.layers)
        if not old.any():
            return old
        places = pd.factorize(np.array([layer.location for layer in plan.layers]))[0]
        place = dict(zip((layer.number for layer in plan.layers), places, strict=True))

        def in_its_file(values: np.ndarray, marked: np.ndarray) -> np.ndarray:
            files = by_layer(place, every.layers[marked]).astype(np.uint64)
            return values[marked].view(np.uint64) + files * np.uint64(0x9E3779B97F4A7C15)

        if self._mode == "add" or self._dates:
            old &= on_days(every.days, np.unique(every.days[self._new]))
            hashes = (in_its_file(every.hashes, marked) for marked in (old, self._new))
            return within(old, ~surplus(*hashes))
        old &= every.has_id
        ids = (in_its_file(every.ids, marked) for marked in (old, self._new & every.has_id))
        return within(old, is_among(*ids))

    def _save_entries(self) -> list[Chunk]:
        """Store the new entries, and again any chunk that loses some."""
        move, every = self.move, self.move.entries
        superseded = np.logical_or.reduce(list(move.placement.superseded.values()))
        keep = move.after.among & ~every.copies(superseded & ~move.is_read, move.after)
        keep |= self._shadowed
        write, intact = self._new.copy(), []
        starts = every.starts[len(self._crimes.parts) :]
        for chunk, start, end in zip(self._chunks, starts, starts[1:], strict=False):
            if chunk.blob in self._joined or not keep[start:end].all():
                write[start:end] = keep[start:end]
            else:
                intact.append(chunk)
        chunks = [c for c in self._before.chunks if c in intact or c not in self._chunks]
        return chunks + self.ledger.add_entries(every.batches(write, ENTRY.names))

    def _rejected_rows(self) -> pa.Table:
        """Return the rejected records of every file version that counts, for `explain`."""
        layout = pa.schema([*arrow_schema(ISSUES), (KEY, TEXT)])
        issues = read_parts(self._crimes.provenance.issues, layout)
        new = with_layers(
            issues.filter(pc.field("action") == REJECTED), self._plan.incoming, "source"
        )
        kept = self.ledger.table(self._before.rejected, REJECTED_ROW)
        plan = self._plan
        stay = [
            layer.number
            for layer in plan.layers
            if layer.digest and plan.goes.get(layer.number) != (date.min, date.max)
        ]
        tables = kept, new.select(REJECTED_ROW.names).filter(np.isin(new[LAYER], [*plan.added]))
        return pa.concat_tables(rows.filter(np.isin(rows[LAYER], stay)) for rows in tables)


def _in_use(layers: Sequence[Layer], numbers: Iterable[int]) -> list[Layer]:
    used = set(numbers)
    return [layer for layer in layers if layer.number in used]


def _extent(dataset: Dataset, days: np.ndarray) -> str:
    span = f"run from {as_date(days.min())} to {as_date(days.max())}" if len(days) else "are none"
    return f"{dataset.provenance.file_names or 'the source'} {span}"
