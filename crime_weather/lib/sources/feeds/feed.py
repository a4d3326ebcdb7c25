"""Give all feeds a range of dates, and a mirror to list and open."""

import io
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Generic, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import AfterValidator

from crime_weather.lib.errors import DataError
from crime_weather.lib.retries import with_retries
from crime_weather.lib.run_settings import RunSettings
from crime_weather.lib.secrets import hides_its_host
from crime_weather.lib.settings import Settings, setting
from crime_weather.lib.sources.feeds.client import Client
from crime_weather.lib.sources.feeds.mirror import Mirror, as_parquet, days_of
from crime_weather.lib.sources.listing import Connector, Listing, SourceFile

T = TypeVar("T")

DAY = timedelta(days=1)


class FeedSettings(Settings):
    start_date: date = setting(date(2018, 1, 1), "The first day that feeds fetch.", "launchpad")
    end_date: date | None = setting(
        None, "The last day that feeds fetch. It is yesterday unless set earlier.", "launchpad"
    )
    from_date: date | None = setting(
        None, "Do the dates from this one again, and change no other.", "one run"
    )
    until_date: date | None = setting(None, "The last of the dates to do again.", "one run")


def _web_address(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        raise ValueError("it must start with https://")
    if hides_its_host(url):
        raise ValueError("its password must be percent-encoded, with %2F for a slash")
    return url


WebAddress = Annotated[str, AfterValidator(_web_address)]
S = TypeVar("S", bound=FeedSettings)


class Feed(Connector, Generic[S]):
    is_watchable = False
    name: str
    settings_type: type[S]
    columns: Sequence[str]
    day_column: str

    def __init__(self, run: RunSettings) -> None:
        self.settings = settings = run.load(self.settings_type)
        self._folder, today = settings.work_path / "mirrors" / self.name, run.today
        # Never later than yesterday: today is incomplete.
        self.start = settings.from_date or settings.start_date
        self.end = min(settings.until_date or settings.end_date or today, today - DAY)
        self.span = self.start, self.end
        # Dates that are done again are fetched again, whatever the mirror holds.
        self.fetches_anew = bool(settings.from_date or settings.until_date)
        if self.start > self.end:
            raise DataError(
                f"The first day to fetch, {self.start} (CW_START_DATE), is after the last, "
                f"{self.end}."
            )

    def __str__(self) -> str:
        return self.name

    @cached_property
    def mirror(self) -> Mirror:
        return Mirror(self._folder, self.columns, self.day_column, self.unit)

    @property
    @abstractmethod
    def client(self) -> Client: ...

    @abstractmethod
    def first_rows(self) -> pa.Table:
        """Fetch a few rows from the start of the range, straight from the publisher."""

    def list(self) -> Listing:
        files = []
        for name, month in sorted(self.mirror.committed.months.items()):
            if days := [day for day in month.days if self.asks_for(day)]:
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
        if all(map(self.asks_for, month.days)):
            return (self._folder / month.file).open("rb")
        rows = self.within(self.mirror.read(month), self.start, self.end)
        return io.BytesIO(as_parquet(rows))

    def without_copies(self) -> Connector:
        return _FirstRows(self)

    def covers(self, location: str) -> bool:
        return location.startswith(f"{self.name}:")

    def asks_for(self, day: date) -> bool:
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


class _FirstRows(Connector):
    """A few rows straight from a feed's publisher, as one file."""

    def __init__(self, feed: Feed[Any]) -> None:
        self._feed = feed

    def __str__(self) -> str:
        return self._feed.name

    def list(self) -> Listing:
        return Listing([SourceFile(str(self), str(self), "live", len(self._content))], [])

    def open(self, file: SourceFile) -> BinaryIO:
        return io.BytesIO(self._content)

    @cached_property
    def _content(self) -> bytes:
        return as_parquet(self._feed.first_rows())
