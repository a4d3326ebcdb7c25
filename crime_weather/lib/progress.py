"""The log that people read, in the Dagster UI and on the command line."""

import time

from dagster import get_dagster_logger

log = get_dagster_logger("crime_weather")

QUIET_SECONDS = 2


class Progress:
    """Counts rows, and says how far it is once work has gone on for a while."""

    def __init__(self, doing: str, total: int | None = None) -> None:
        self._doing, self._total = doing, total
        self._rows, self._last_said = 0, time.monotonic()

    def add(self, rows: int) -> None:
        self._rows += rows
        if time.monotonic() - self._last_said >= QUIET_SECONDS:
            self._last_said = time.monotonic()
            of_total = f" of {self._total:,}" if self._total else ""
            log.info(f"{self._doing}: {self._rows:,}{of_total} rows")
