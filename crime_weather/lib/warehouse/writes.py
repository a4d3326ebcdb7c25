"""Brings one table to its new content by writing only the days that differ."""

from collections.abc import Callable, Iterator
from datetime import date
from functools import partial

import pyarrow as pa
import sqlalchemy as sa

from crime_weather.lib.audit import FINGERPRINTS
from crime_weather.lib.errors import DataError
from crime_weather.lib.progress import Progress
from crime_weather.lib.schema import arrow_schema
from crime_weather.lib.warehouse.catalog import count_rows
from crime_weather.lib.warehouse.content import Content, Slice
from crime_weather.lib.warehouse.transaction import Change, Transaction

DAYS_PER_STATEMENT = 1_000


class Write(Change):
    def __init__(self, content: Content, transaction: Transaction) -> None:
        self._transaction, self._connection = transaction, transaction.connection
        self.content, self.live = content, transaction.live(content.schema)
        live, fingerprints = self.live, transaction.fingerprints
        self.name, self.rows_held = live.table.fullname, content.rows
        self._fingerprints = fingerprints.table
        self._of_this_table = self._fingerprints.c.table_name == self.name
        self.before = self._rows_by_day() if live.is_ours else {}
        same_shape = live.is_ours and not live.lacking and not live.surplus
        trusted = same_shape and fingerprints.is_ours and not transaction.settings.full_reload
        stored = self._stored_fingerprints() if trusted else {}
        self._unchanged = {
            day
            for day, piece in content.slices.items()
            if piece == Slice(self.before.get(day, 0), stored.get(day, ""))
        }
        self._changed = [day for day in content.slices if day not in self._unchanged]
        self._outdated = list((self.before.keys() | stored.keys()) - self._unchanged)
        self.rows_written = sum(content.slices[day].rows for day in self._changed)
        self._loads: list[Callable[[], object]] = []

    def check_safe_to_publish(self) -> list[date]:
        transaction, content = self._transaction, self.content
        previous = transaction.previous_load(self.name) if self.live.is_ours else None
        if previous and previous.is_sample:
            return []
        if self.before or (self.live.exists and not self.live.is_ours):
            transaction.check_sample(self.name)
        if content.guard == "records" and previous:
            transaction.check_fewer_records(self.name, previous)
        if content.guard != "rows":
            return []
        after = {day: piece.rows for day, piece in content.slices.items()}
        return transaction.check_shrink(self.name, self.before, after)

    def prepare(self) -> None:
        if self._changed:
            prepare = partial(self._transaction.backend.prepare, self._connection)
            self._loads = [
                prepare(self.live.table, self._batches(), self.rows_written),
                prepare(self._fingerprints, self._new_fingerprints(), len(self._changed)),
            ]

    def apply(self) -> None:
        table = self.live.table
        self.live.bring_up_to_date()
        self._delete(sa.delete(table), table.c.get(self.content.day_column or ""))
        fingerprints = sa.delete(self._fingerprints).where(self._of_this_table)
        self._delete(fingerprints, self._fingerprints.c.day)
        for load in self._loads:
            load()
        held = count_rows(self._connection, table)
        if held != self.content.rows:
            raise DataError(
                f"{table.fullname} would hold {held:,} rows where {self.content.rows:,} were due, "
                "so the load is undone. Something else may be writing to the table."
            )

    def _rows_by_day(self) -> dict[date | None, int]:
        table, day = self.live.table, self.content.day_column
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
            for start in range(0, len(self._outdated), DAYS_PER_STATEMENT):
                days = self._outdated[start : start + DAYS_PER_STATEMENT]
                self._connection.execute(rows.where(day.in_(days)))

    def _batches(self) -> Iterator[pa.Table]:
        progress = Progress(f"Writing {self.live.table.fullname}", self.rows_written)
        for batch in self.content.batches(self._changed):
            yield batch
            progress.add(len(batch))

    def _new_fingerprints(self) -> Iterator[pa.Table]:
        yield pa.table(
            [
                [self.live.table.fullname] * len(self._changed),
                self._changed,
                [self.content.slices[day].fingerprint for day in self._changed],
            ],
            schema=arrow_schema(FINGERPRINTS),
        )
