"""Daily weather from NOAA or Visual Crossing, in Fahrenheit and inches."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.defs.weather.schema import DAY_COLUMNS
from crime_weather.defs.weather.settings import WeatherSettings
from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.files import write_atomically
from crime_weather.lib.progress import Progress, log
from crime_weather.lib.sources.feeds.client import Busy, Client, Throttled
from crime_weather.lib.sources.feeds.feed import DAY, Feed
from crime_weather.lib.sources.feeds.mirror import Tally, days_of
from crime_weather.lib.wording import counted, spans

# The latest days are provisional, so they are read again.
DAYS_READ_AGAIN = 7
# A reply that lacks days may be short, or the days may not be out yet. Asking again tells which.
FRUITLESS_ROUNDS = 2


class QuotaSpent(DataError):
    """No more can be fetched today."""


class WeatherFeed(Feed[WeatherSettings]):
    unit, settings_type = "F", WeatherSettings
    temperatures: tuple[str, ...]
    days_per_request: int

    @abstractmethod
    def fetch(self, first: date, last: date) -> pa.Table:
        """Ask once for these days."""

    def first_rows(self) -> pa.Table:
        return self.with_retries(
            partial(self.fetch, self.start, min(self.end, self.start + 6 * DAY))
        )

    def refresh(self) -> None:
        held = sorted(filter(self.asks_for, self.mirror.committed.days))
        wanted = {self.start + n * DAY for n in range((self.end - self.start).days + 1)}
        if not self.fetches_anew:
            wanted = (wanted - self.mirror.draft.days.keys()) | set(held[-DAYS_READ_AGAIN:])
        progress, fruitless = Progress(f"Fetching from {self.client.publisher}", len(wanted)), 0
        try:
            while wanted and fruitless < FRUITLESS_ROUNDS:
                before = len(wanted)
                for first, last in self._requests(wanted):
                    arrived = self._fetch_into_mirror(first, last)
                    wanted -= arrived
                    progress.add(len(arrived))
                fruitless = fruitless + 1 if len(wanted) == before else 0
        except QuotaSpent as spent:
            if not any(map(self.asks_for, self.mirror.draft.days)):
                raise
            log.warning(f"{spent} The next day's run goes on with {counted(len(wanted), 'day')}.")
        self.mirror.commit(self.start, self.end)

    def _requests(self, days: Iterable[date]) -> Iterator[tuple[date, date]]:
        """Yield spans of days, newest first, so that the table is current while old ones come."""
        for first, last in reversed(spans(days)):
            while last >= first:
                yield max(first, last - (self.days_per_request - 1) * DAY), last
                last -= self.days_per_request * DAY

    def _fetch_into_mirror(self, first: date, last: date) -> set[date]:
        rows = self.within(self.with_retries(partial(self.fetch, first, last)), first, last)
        # A day without a temperature counts as not out yet, and replaces nothing.
        readings = pc.binary_join_element_wise(*(rows[name] for name in self.temperatures), "")
        rows = rows.filter(pc.not_equal(pc.utf8_trim_whitespace(readings), ""))
        arrived = self._tallies(rows)
        if len(arrived) < len(rows):
            raise DataError(f"{self.client.publisher} sent several rows for one day.")
        if arrived:
            self.mirror.put(rows, self.day_column, self._tallies)
        return set(arrived)

    def _tallies(self, rows: pa.Table) -> dict[date, Tally]:
        return dict.fromkeys(days_of(rows, self.day_column).to_pylist(), Tally(1))


class Noaa(WeatherFeed):
    name, day_column, temperatures = "noaa", "DATE", ("TMAX", "TMIN")
    needed, optional = ("DATE", "TMAX", "TMIN", "PRCP"), ("TAVG", "SNOW", "AWND", "NAME")
    columns = needed + optional
    days_per_request = 730
    OHARE = "USW00094846"

    @property
    def client(self) -> Client:
        url = f"{self.settings.noaa_url.rstrip('/')}/access/services/data/v1"
        return Client("NOAA", url, self.settings)

    def fetch(self, first: date, last: date) -> pa.Table:
        query = {
            "dataset": "daily-summaries",
            "stations": self.OHARE,
            "startDate": first,
            "endDate": last,
            "dataTypes": ",".join(name for name in self.columns if name not in ("DATE", "NAME")),
            "includeStationName": "true",
            # Without this, temperatures come in tenths of a degree.
            "units": "standard",
            "format": "csv",
        }
        return self.client.get(query, self.needed, self.optional)


class VisualCrossing(WeatherFeed):
    name, day_column, temperatures = "visualcrossing", "datetime", ("tempmax", "tempmin", "temp")
    columns = tuple(DAY_COLUMNS)
    # A retry is charged too, so requests are kept small.
    days_per_request = 100

    @property
    def client(self) -> Client:
        host = self.settings.visualcrossing_url.rstrip("/")
        url = f"{host}/VisualCrossingWebServices/rest/services/timeline/Chicago,IL"
        return Client("Visual Crossing", url, self.settings, "Check CW_VISUALCROSSING_KEY.")

    def fetch(self, first: date, last: date) -> pa.Table:
        if not (key := self.settings.visualcrossing_key):
            raise DataError(
                "Visual Crossing needs CW_VISUALCROSSING_KEY. The source noaa needs no key."
            )
        records = self._spend((last - first).days + 1)
        first = last - (records - 1) * DAY
        query = {
            "key": key.get_secret_value(),
            "unitGroup": "us",
            # Without this, each day is charged as its 24 hours.
            "include": "days",
            "contentType": "csv",
        }
        try:
            return self.client.get(query, self.columns, path=f"/{first}/{last}")
        except DataError as stop:
            if isinstance(stop, Throttled):
                if "daily" in str(stop) or "monthly" in str(stop):
                    raise QuotaSpent(str(stop)) from None
                # Its terms forbid heavy retrying.
                stop.attempts = 3
            # A refusal costs nothing, but a reply that was lost on the way may have.
            if isinstance(stop, Busy) or not isinstance(stop, TransientError):
                self._spend(-records)
            raise

    def _spend(self, records: int) -> int:
        """Note and return as many of the records as today's quota allows."""
        today, ledger = str(datetime.now(UTC).date()), self.mirror.folder / "quota"
        day, _, used = (ledger.read_text() if ledger.exists() else "").partition(" ")
        spent = int(used) if day == today else 0
        records = min(records, max(0, self.settings.visualcrossing_quota - spent))
        if not records:
            raise QuotaSpent(
                f"Today's {self.settings.visualcrossing_quota:,} records from Visual Crossing "
                "(CW_VISUALCROSSING_QUOTA) are used up."
            )
        write_atomically(ledger, f"{today} {spent + records}")
        return records
