"""What the feeds share: a range of dates, and a mirror to list and open."""

import io
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.lib.errors import DataError
from crime_weather.lib.retries import with_retries
from crime_weather.lib.settings import Settings
from crime_weather.lib.sources.feeds.client import Client
from crime_weather.lib.sources.feeds.mirror import Mirror, as_parquet, days_of
from crime_weather.lib.sources.listing import Listing, Source, SourceFile

T = TypeVar("T")

DAY = timedelta(days=1)


class Feed(Source):
    is_watchable = False
    name: str
    columns: Sequence[str]
    day_column: str

    def __init__(self, settings: Settings, mirrors: Path, today: date) -> None:
        self.settings, self._folder = settings, mirrors / self.name
        # Never later than yesterday: today is incomplete, and tomorrow's weather is a forecast.
        self.start, self.end = settings.start_date, min(settings.end_date or today, today - DAY)
        if self.start > self.end:
            raise DataError(
                f"CW_START_DATE, {self.start}, is after the last day to fetch, {self.end}."
            )

    @cached_property
    def mirror(self) -> Mirror:
        return Mirror(self._folder, self.columns, self.day_column, self.temp_unit)

    @property
    @abstractmethod
    def client(self) -> Client: ...

    @abstractmethod
    def first_rows(self) -> pa.Table:
        """A few rows from the start of the range, straight from the publisher."""

    def list(self) -> Listing:
        files = []
        for name, month in sorted(self.mirror.committed.months.items()):
            if days := [day for day in month.days if self.covers(day)]:
                version = f"{Path(month.file).stem[-16:]}-{min(days)}-{max(days)}"
                files.append(
                    SourceFile(f"{self.name}/{name}", f"{self.name}:{name}", version, month.size)
                )
        if not files:
            raise DataError(
                f"The mirror of {self.name} has nothing from {self.start} to {self.end}."
            )
        return Listing(files, [])

    def open(self, file: SourceFile) -> AbstractContextManager[BinaryIO]:
        month = self.mirror.committed.months[file.name.rpartition("/")[2]]
        if all(map(self.covers, month.days)):
            return (self._folder / month.file).open("rb")
        rows = self.within(self.mirror.read(month), self.start, self.end)
        return io.BytesIO(as_parquet(rows))

    def glance(self) -> Iterator[tuple[SourceFile, AbstractContextManager[BinaryIO]]]:
        content = as_parquet(self.first_rows())
        yield (
            SourceFile(self.name, self.name, "live", len(content)),
            nullcontext(io.BytesIO(content)),
        )

    def covers(self, day: date) -> bool:
        return self.start <= day <= self.end

    def within(self, rows: pa.Table, first: date, last: date) -> pa.Table:
        try:
            days = days_of(rows, self.day_column)
        except pa.ArrowInvalid:
            raise DataError(
                f"{self.client.publisher} sent a date that is not year-month-day."
            ) from None
        return rows.filter(pc.and_(pc.greater_equal(days, first), pc.less_equal(days, last)))

    def with_retries(self, work: Callable[[], T]) -> T:
        return with_retries(work, self.settings.retry_wait_seconds / 5)
