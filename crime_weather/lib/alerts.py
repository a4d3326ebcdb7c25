"""Tell people of trouble through a webhook, once for each episode, and ping on success."""

import html
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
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
# In place of a step, for what a sensor finds.
SOURCES = "(sources)"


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

    def sources_found(self, flow: str) -> None:
        self.episode(f"failure-{flow}-{SOURCES}", None)

    def step_succeeded(self, flow: str, step: str) -> None:
        for ended in (step, ""):
            self.episode(f"failure-{flow}-{ended}", None)

    def heartbeat(self) -> None:
        if url := self._settings.heartbeat_url:
            _succeeds(partial(_call, "CW_HEARTBEAT_URL", url))

    @property
    def is_set_up(self) -> bool:
        return bool(self._settings.alert_url)

    def send(self, text: str) -> None:
        """Send one message, or stop with the reason why it did not arrive."""
        if url := self._settings.alert_url:
            _call("CW_ALERT_URL", url, _message(f"crime-weather: {text}", url.get_secret_value()))

    def episode(self, topic: str, finding: str | None, same_as: str = "open") -> None:
        """Tell of a finding once. With none, end the episode."""
        if not finding:
            with suppress(OSError):
                (self._folder / topic).unlink()
            return
        # An alert that did not arrive stays due.
        is_due = self.is_set_up and self.recall(topic) != same_as
        if is_due and _succeeds(partial(self.send, finding)):
            self.note(topic, same_as)

    def recall(self, name: str) -> str:
        with suppress(OSError):
            return (self._folder / name).read_text("utf-8")
        return ""

    def note(self, name: str, text: str) -> None:
        # The work folder itself may be what the alert is about.
        with suppress(OSError):
            write_atomically(self._folder / name, text)


def _call(variable: str, url: SecretStr, body: Any = None) -> None:
    """Call a webhook. No error shows the URL, which is the credential."""

    def attempt() -> None:
        try:
            # Slack redirects a wrong URL to a page that answers 200.
            status = requests.request(
                "POST" if body else "GET",
                url.get_secret_value(),
                json=body,
                timeout=TIMEOUT_SECONDS,
                allow_redirects=not body,
            ).status_code
        except requests.RequestException as error:
            raise TransientError(
                f"{variable} cannot be reached ({type(error).__name__}).", 2
            ) from None
        if is_transient_status(status):
            raise TransientError(f"{variable} answered {status}.")
        if status >= 300:
            redirect = ", a redirect" if status < 400 else ""
            raise DataError(f"{variable} answered {status}{redirect}. Copy the URL again, whole.")

    with_retries(attempt, first_wait_seconds=1)


def _succeeds(call: Callable[[], None]) -> bool:
    """Make a call that must never fail the run."""
    try:
        call()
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
