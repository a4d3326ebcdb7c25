"""Bring a table to its new rows by writing only the days that differ."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import partial
from typing import Literal, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from crime_weather.lib.audit import FINGERPRINTS
from crime_weather.lib.parts import Part, stage_rows
from crime_weather.lib.progress import Progress
from crime_weather.lib.schema import DATE, HASH, Schema, arrow_schema
from crime_weather.lib.warehouse import guard
from crime_weather.lib.warehouse.catalog import check_row_count, count_rows
from crime_weather.lib.warehouse.transaction import Change, Transaction

DAYS_PER_STATEMENT = 1_000

# What may not be lost: the table's rows and days, or the records that it sums up, and in both
# cases its inputs' values; those values alone; or nothing.
Guard = Literal["rows", "records", "values", "nothing"]


class Slice(NamedTuple):
    """Rows that are written together or left alone together."""

    rows: int
    fingerprint: str


def write_frame(schema: Schema, rows: pd.DataFrame, transaction: Transaction) -> "TableWrite":
    """Return the change that makes a side table hold these rows."""
    parts = stage_rows(transaction.work_folder.staging, rows, schema)
    return TableWrite(schema, parts, None, "nothing", transaction)


def slices_of(parts: Sequence[Part], by_day: str | None) -> dict[date | None, Slice]:
    """Fingerprint each day's values, or all under None, whatever their order and batches."""
    if not parts:
        return {}
    rows = pa.concat_tables(part.read([HASH, *filter(None, [by_day])]) for part in parts)
    days = rows.group_by([by_day] if by_day else []).aggregate([(HASH, "count"), (HASH, "sum")])
    return {
        day.get(by_day): Slice(day[f"{HASH}_count"], f"{day[f'{HASH}_sum']:016x}")
        for day in days.to_pylist()
        if day[f"{HASH}_count"]
    }


class TableWrite(Change):
    def __init__(
        self,
        schema: Schema,
        parts: Sequence[Part],
        by_day: str | None,
        guarded: Guard,
        transaction: Transaction,
    ) -> None:
        self._transaction, self._connection = transaction, transaction.connection
        self._parts, self._by_day, self._guard = parts, by_day, guarded
        self.live = live = transaction.live(schema)
        self._slices = slices = slices_of(parts, by_day)
        fingerprints = transaction.fingerprints
        self.name, self.rows_held = live.table.fullname, sum(part.rows for part in parts)
        self._fingerprints = fingerprints.table
        self._of_this_table = self._fingerprints.c.table_name == self.name
        self.before = self._rows_by_day() if live.is_ours else {}
        same_shape = live.is_ours and not live.lacking and not live.surplus
        trusted = same_shape and fingerprints.is_ours and not transaction.settings.full_reload
        stored = self._stored_fingerprints() if trusted else {}
        self._unchanged = {
            day
            for day, piece in slices.items()
            if piece == Slice(self.before.get(day, 0), stored.get(day, ""))
        }
        self._changed = [day for day in slices if day not in self._unchanged]
        self._outdated = list((self.before.keys() | stored.keys()) - self._unchanged)
        self.rows_written = sum(slices[day].rows for day in self._changed)
        self._loads: list[Callable[[], object]] = []

    def check_safe_to_publish(self) -> None:
        transaction = self._transaction
        previous = transaction.loads.latest(self.name) if self.live.is_ours else None
        if previous and previous.is_sample:
            return
        if self.before or (self.live.exists and not self.live.is_ours):
            transaction.check_not_sample(self.name)
        losses, before, removed = [], sum(self.before.values()), 0
        if self._guard == "records" and previous:
            transaction.check_records(self.name, previous)
        elif self._guard == "rows" and self.live.kept_as:
            before = count_rows(self._connection, self.live.table)
            losses = guard.row_losses(removed := max(0, before - self.rows_held), before)
        elif self._guard == "rows":
            after = {day: piece.rows for day, piece in self._slices.items()}
            lost = {day: max(0, rows - after.get(day, 0)) for day, rows in self.before.items()}
            losses = guard.net_losses(removed := sum(lost.values()), before)
            by_day = {day: rows for day, rows in self.before.items() if day}
            self.lost_days = sorted(day for day in by_day if day not in after)
            losses += guard.day_losses(by_day, {day: lost[day] for day in by_day}, self.lost_days)
        if self._guard in ("rows", "values") and previous:
            losses += transaction.blanked_since(previous)
        transaction.check_losses(self.name, losses, removed)

    def prepare(self) -> None:
        if self._changed:
            prepare = partial(self._transaction.backend.prepare, self._connection)
            self._loads = [
                prepare(self.live.table, self._batches(), self.rows_written),
                prepare(self._fingerprints, self._new_fingerprints(), len(self._changed)),
            ]

    def apply(self) -> None:
        table = self.live.table
        self.live.bring_up_to_date(indexes=False)
        self._delete(sa.delete(table), table.c.get(self._by_day or ""))
        fingerprints = sa.delete(self._fingerprints).where(self._of_this_table)
        self._delete(fingerprints, self._fingerprints.c.day)
        for load in self._loads:
            load()
        self.live.add_indexes()
        check_row_count(self._connection, table, self.rows_held)

    def _rows_by_day(self) -> dict[date | None, int]:
        table, day = self.live.table, self._by_day
        if day is None:
            rows = count_rows(self._connection, table)
            return {None: rows} if rows else {}
        counts = sa.select(table.c[day], sa.func.count()).group_by(table.c[day])
        return dict(self._connection.execute(counts).all())

    def _stored_fingerprints(self) -> dict[date | None, str]:
        columns = self._fingerprints.c
        stored = sa.select(columns.day, columns.fingerprint).where(self._of_this_table)
        return dict(self._connection.execute(stored).all())

    def _delete(self, rows: sa.Delete, day: sa.Column[date] | None) -> None:
        if not self._unchanged:
            self._connection.execute(rows)
        elif day is not None:
            if None in self._outdated:
                self._connection.execute(rows.where(day.is_(None)))
            for start in range(0, len(self._outdated), DAYS_PER_STATEMENT):
                days = self._outdated[start : start + DAYS_PER_STATEMENT]
                self._connection.execute(rows.where(day.in_(days)))

    def _batches(self) -> Iterator[pa.Table]:
        progress = Progress(f"Writing {self.live.table.fullname}", self.rows_written)
        for batch in (part.read() for part in self._parts):
            if self._unchanged:
                days = pa.array(self._changed, DATE)
                batch = batch.filter(pc.is_in(batch[self._by_day], days))
            yield batch
            progress.add(len(batch))

    def _new_fingerprints(self) -> Iterator[pa.Table]:
        yield pa.table(
            [
                [self.live.table.fullname] * len(self._changed),
                self._changed,
                [self._slices[day].fingerprint for day in self._changed],
            ],
            schema=arrow_schema(FINGERPRINTS),
        )
