"""The City of Chicago's crimes, from its Socrata portal."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial
from itertools import groupby

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import SecretStr, field_validator

from crime_weather.defs.crime.schema import CRIME
from crime_weather.lib.errors import DataError
from crime_weather.lib.progress import Progress
from crime_weather.lib.schema import BIGINT, read_columns
from crime_weather.lib.settings import setting
from crime_weather.lib.sources.feeds import socrata
from crime_weather.lib.sources.feeds.client import Client
from crime_weather.lib.sources.feeds.feed import DAY, Feed, FeedSettings, WebAddress
from crime_weather.lib.sources.feeds.mirror import Tally, days_of
from crime_weather.lib.wording import date_ranges, spans

PAGE_ROWS = 50_000
# Rows can appear some time after their `updated_on`.
OVERLAP = timedelta(days=3)
# How often days are fetched again when they do not come out as the portal counted them.
ROUNDS = 4
_TALLY = {
    "period": "date_trunc_ymd(date)",
    "crimes": "count(*)",
    "id_sum": "sum(id)",
    "updated": "max(updated_on)",
}


class PortalSettings(FeedSettings):
    portal_url: WebAddress = setting(
        "https://data.cityofchicago.org", "The host of the `portal` feed."
    )
    portal_token: SecretStr | None = setting(
        None, "A Socrata app token, for the current API and less throttling."
    )

    @field_validator("portal_token")
    @classmethod
    def _fit_for_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        if token and not token.get_secret_value().isascii():
            raise ValueError("it has a character that no token has, such as a curly quote")
        return token


class Portal(Feed[PortalSettings]):
    name, day_column, settings_type = "portal", "date", PortalSettings
    is_complete = True
    columns = tuple(name.lower().replace(" ", "_") for name in read_columns(CRIME))

    @property
    def client(self) -> Client:
        token = self.settings.portal_token
        return Client(
            "The city's portal",
            socrata.endpoint(self.settings.portal_url, "ijzp-q8t2", has_token=bool(token)),
            self.settings,
            "Check CW_PORTAL_TOKEN, or leave it unset.",
            {"X-App-Token": token.get_secret_value()} if token else {},
        )

    def first_rows(self) -> pa.Table:
        where = _between(self.start, min(self.end, self.start + 6 * DAY))
        return self.with_retries(partial(self._page, where, 0, 1_000))

    def refresh(self) -> None:
        if self.fetches_anew:
            published = self.with_retries(self._published_days)
            self._fetch_days(sorted(published), published)
        self._fetch_updates()
        for _ in range(ROUNDS):
            published = self.with_retries(self._published_days)
            self._fetch_days(self._differing(published), published)
            if not (differing := self._differing(published)):
                self.mirror.commit(self.start, self.end)
                return
        raise self.client.fault(
            f"keeps sending other rows than it counts for {date_ranges(differing)}"
        )

    def _fetch_updates(self) -> None:
        """Fetch revised rows, and count them: one that arrives would hide a lost one."""
        committed = self.mirror.committed
        first, last = max(self.start, committed.current[0]), min(self.end, committed.current[1])
        held = {day: tally for day, tally in committed.days.items() if first <= day <= last}
        if not (newest := max((tally.updated for tally in held.values()), default="")):
            return
        since = datetime.fromisoformat(newest) - OVERLAP
        where = f"{_between(min(held), max(held))} AND updated_on >= '{since.isoformat()}'"
        for _ in range(ROUNDS):
            due = self.with_retries(partial(self._count, where))
            progress = Progress("Fetching updates from the portal", due)
            for page in self._pages(where):
                self.mirror.put(self.within(page, self.start, self.end), "id", _tallies)
                progress.add(len(page))
                due -= len(page)
            if due <= 0:
                return
        raise self.client.fault("keeps sending fewer updates than it counts")

    def _count(self, where: str) -> int:
        counts = socrata.select(self.client, {"crimes": "count(*)"}, where)
        if not len(counts):
            raise self.client.fault("sent an empty reply")
        return int(counts["crimes"][0].as_py())

    def _differing(self, published: dict[date, Tally]) -> list[date]:
        held = self.mirror.draft.days
        days = filter(self.asks_for, held.keys() | published.keys())
        return sorted(day for day in days if held.get(day) != published.get(day))

    def _fetch_days(self, days: list[date], published: dict[date, Tally]) -> None:
        """Month by month, each kept in the draft, so that a run cut short is taken up again."""
        rows = {day: published[day].rows if day in published else 0 for day in days}
        progress = Progress("Fetching from the portal", sum(rows.values()))
        # A span can run across days that have no crimes, but not across days that are in order.
        in_order = published.keys() - set(days)
        for _, grouped in groupby(days, lambda day: (day.year, day.month)):
            month = list(grouped)
            calendar = (month[0] + n * DAY for n in range((month[-1] - month[0]).days + 1))
            pages = [pa.schema(dict.fromkeys(self.columns, pa.string())).empty_table()]
            for first, last in spans(day for day in calendar if day not in in_order):
                due = sum(rows[day] for day in month if first <= day <= last)
                pages += (
                    self.within(p, first, last) for p in self._pages(_between(first, last), due)
                )
            self.mirror.put(pa.concat_tables(pages), "id", _tallies, instead_of=month)
            progress.add(sum(map(len, pages)))

    def _pages(self, where: str, due: float = float("inf")) -> Iterator[pa.Table]:
        """By key, so that rows which come or go meanwhile shift nothing. A page may be short."""
        last_id = 0
        while due > 0 and len(
            page := self.with_retries(partial(self._page, where, last_id, PAGE_ROWS))
        ):
            yield page
            due, last_id = due - len(page), int(page["id"][-1].as_py())

    def _page(self, where: str, after_id: int, limit: int) -> pa.Table:
        columns, where = {name: name for name in self.columns}, f"{where} AND id > {after_id}"
        page = socrata.select(self.client, columns, where, order="id", limit=limit)
        try:
            ids = [after_id, *page["id"].cast(BIGINT).to_pylist()]
        except pa.ArrowInvalid:
            raise DataError(
                f"{self.client.publisher} sent an id that is not a whole number."
            ) from None
        if ids != sorted(ids) or after_id in ids[1:2]:
            raise self.client.fault("did not send its rows in order of id")
        return page

    def _published_days(self) -> dict[date, Tally]:
        """Fetch each day's tally. They must add up, since a missing day leaves the mirror."""
        if not (total := self._count(_between(self.start, self.end))):
            raise self.client.fault(f"has no crimes from {self.start} to {self.end}")
        days: dict[date, Tally] = {}
        while (counted := sum(tally.rows for tally in days.values())) < total:
            where = _between(max(days) + DAY if days else self.start, self.end)
            tallies = socrata.select(self.client, _TALLY, where, "period", "period", PAGE_ROWS)
            page = {
                date.fromisoformat(row["period"][:10]): Tally(
                    int(row["crimes"]), int(Decimal(row["id_sum"])), _to_the_second(row["updated"])
                )
                for row in tallies.to_pylist()
            }
            if page.keys() <= days.keys():
                break
            days |= page
        if counted != total:
            raise self.client.fault(f"counts {total:,} crimes in all but {counted:,} by day")
        return days


def _between(first: date, last: date) -> str:
    return f"date >= '{first}T00:00:00' AND date < '{last + DAY}T00:00:00'"


def _to_the_second(moment: str) -> str:
    return moment[:19].replace(" ", "T")


def _tallies(rows: pa.Table) -> dict[date, Tally]:
    by_row = {
        "day": days_of(rows, "date"),
        "id": pc.cast(rows["id"], BIGINT),
        "at": rows["updated_on"],
    }
    days = (
        pa.table(by_row).group_by("day").aggregate([("id", "count"), ("id", "sum"), ("at", "max")])
    )
    return {
        row["day"]: Tally(row["id_count"], row["id_sum"], _to_the_second(row["at_max"]))
        for row in days.to_pylist()
    }
