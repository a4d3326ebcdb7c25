"""Tells people of trouble through a webhook, once for each episode, and pings on success."""

import html
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Any
from urllib.parse import urlsplit

import requests
from pydantic import SecretStr

from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.progress import log
from crime_weather.lib.retries import with_retries
from crime_weather.lib.settings import Settings
from crime_weather.lib.wording import counted, date_ranges

TIMEOUT_SECONDS = 10
# Weather runs a few days behind, so this many days without it are normal.
UNMATCHED_DAYS = 7


class Alerts:
    """An episode is open while its file, which holds what was said, is in the work folder."""

    def __init__(self) -> None:
        # These alone, so that a mistake in another setting can still be reported.
        self._settings = Settings.load(only=("alert_url", "heartbeat_url", "work_dir"))
        self._folder = self._settings.work_dir.expanduser() / "alerts"

    def run_ended(self, flow: str, causes: Sequence[str]) -> None:
        """A failure goes on as one episode until its cause changes or a run succeeds."""
        cause = " ".join(dict.fromkeys(causes))
        # Request numbers and times differ from one run to the next within one outage.
        gist = re.sub(r"\w*\d\w*", "", cause)
        self._episode(f"failure-{flow}", cause and f"{flow} failed. {cause}", same_as=gist)

    def heartbeat(self) -> None:
        self._call("CW_HEARTBEAT_URL", self._settings.heartbeat_url)

    def merged(self, days: Sequence[date], unmatched: Sequence[date], today: date) -> None:
        """Takes note of a successful load of real data."""
        if self._read("newest").partition(" ")[0] != str(days[-1]):
            self._write("newest", f"{days[-1]} {today}")
        self.check_progress(today)
        # Stray old dates from before the weather begins do not pile up.
        lacking = [day for day in unmatched if day > days[0]]
        finding = (
            f"Crimes on {counted(len(lacking), 'day')} have no weather: {date_ranges(lacking)}."
        )
        self._episode("unmatched", finding if len(lacking) > UNMATCHED_DAYS else None)

    def check_progress(self, today: date) -> None:
        if noted := self._read("newest"):
            newest, since = map(date.fromisoformat, noted.split())
            stale = (today - since).days > Settings.load(only=["stale_days"]).stale_days
            finding = f"The newest merged date, {newest}, has not advanced since {since}."
            self._episode("stale", finding if stale else None)

    def _episode(self, topic: str, finding: str | None, same_as: str = "open") -> None:
        if not finding:
            with suppress(OSError):
                (self._folder / topic).unlink()
        elif self._read(topic) != same_as and (url := self._settings.alert_url):
            message = _message(f"crime-weather: {finding}", url.get_secret_value())
            # An alert that did not arrive stays due.
            if self._call("CW_ALERT_URL", url, message):
                self._write(topic, same_as)

    def _read(self, name: str) -> str:
        with suppress(OSError):
            return (self._folder / name).read_text("utf-8")
        return ""

    def _write(self, name: str, text: str) -> None:
        # The work folder itself may be what the alert is about.
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / "draft").write_text(text, "utf-8")
            (self._folder / "draft").replace(self._folder / name)

    def _call(self, variable: str, url: SecretStr | None, body: Any = None) -> bool:
        """Never fails the run, and never shows the URL, which is the credential."""

        def attempt() -> None:
            assert url
            try:
                status = requests.request(
                    "POST" if body else "GET",
                    url.get_secret_value(),
                    json=body,
                    timeout=TIMEOUT_SECONDS,
                ).status_code
            except requests.RequestException as error:
                raise TransientError(
                    f"{variable} cannot be reached ({type(error).__name__}).", 2
                ) from None
            if status >= 300:
                kind = TransientError if status == 429 or status >= 500 else DataError
                raise kind(f"{variable} answered {status}.")

        if not url:
            return False
        try:
            with_retries(attempt, first_wait_seconds=1)
        except DataError as stop:
            log.warning(str(stop))
            return False
        return True


def _message(text: str, url: str) -> dict[str, Any]:
    """Slack reads `text`, and a Teams workflow the card. Neither takes the words for markup."""
    slack = {"text": html.escape(text, quote=False), "mrkdwn": False}
    if (urlsplit(url).hostname or "").endswith("slack.com"):
        return slack
    words = {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text}]}
    card = {"type": "AdaptiveCard", "version": "1.2", "body": [words]}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {**slack, "type": "message", "attachments": [attachment]}
