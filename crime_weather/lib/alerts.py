"""Tell people of trouble through a webhook, once for each episode, and ping on success."""

import html
import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import requests
from pydantic import SecretStr

from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.files import write_atomically
from crime_weather.lib.progress import log
from crime_weather.lib.retries import is_transient_status, with_retries
from crime_weather.lib.run_settings import RunSettings
from crime_weather.lib.settings import Settings

TIMEOUT_SECONDS = 10


class Alerts:
    """An episode is open while its file, which holds what was said, is in the work folder."""

    def __init__(self, run: RunSettings) -> None:
        # These alone, so that a mistake in another setting can still be reported.
        self._settings = run.load(Settings, only=("alert_url", "heartbeat_url", "work_dir"))
        self._folder = self._settings.work_path / "alerts"

    def step_failed(self, flow: str, step: str, cause: str, headline: str = "") -> None:
        """Alert, unless the flow is known to fail for this cause. No `step` means a whole run."""
        # Request numbers and times differ from one run to the next within one outage.
        gist = re.sub(r"\w*\d\w*", "", cause)
        if gist not in (self.recall(path.name) for path in self._folder.glob(f"failure-{flow}-*")):
            finding = f"{headline or f'{flow} failed.'} {cause}"
            self.episode(f"failure-{flow}-{step}", finding, same_as=gist)

    def step_succeeded(self, flow: str, step: str) -> None:
        for ended in (step, ""):
            self.episode(f"failure-{flow}-{ended}", None)

    def heartbeat(self) -> None:
        self._call("CW_HEARTBEAT_URL", self._settings.heartbeat_url)

    def episode(self, topic: str, finding: str | None, same_as: str = "open") -> None:
        """Tell of a finding once. With none, end the episode."""
        if not finding:
            with suppress(OSError):
                (self._folder / topic).unlink()
        elif self.recall(topic) != same_as and (url := self._settings.alert_url):
            message = _message(f"crime-weather: {finding}", url.get_secret_value())
            # An alert that did not arrive stays due.
            if self._call("CW_ALERT_URL", url, message):
                self.note(topic, same_as)

    def recall(self, name: str) -> str:
        with suppress(OSError):
            return (self._folder / name).read_text("utf-8")
        return ""

    def note(self, name: str, text: str) -> None:
        # The work folder itself may be what the alert is about.
        with suppress(OSError):
            write_atomically(self._folder / name, text)

    def _call(self, variable: str, url: SecretStr | None, body: Any = None) -> bool:
        """Call a webhook. It never fails the run or shows the URL, which is the credential."""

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
                kind = TransientError if is_transient_status(status) else DataError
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
    """Wrap the text for Slack and for a Teams workflow, so that neither takes it for markup."""
    slack = {"text": html.escape(text, quote=False), "mrkdwn": False}
    if (urlsplit(url).hostname or "").endswith("slack.com"):
        return slack
    words = {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text}]}
    card = {"type": "AdaptiveCard", "version": "1.2", "body": [words]}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {**slack, "type": "message", "attachments": [attachment]}
