"""Decide from one look to the next whether a flow's sources call for a run, or for an alert."""

import time
from itertools import chain

import dagster as dg
from pydantic import BaseModel

from crime_weather.lib.alerts import SOURCES, Alerts
from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.flow import Flow
from crime_weather.lib.retries import without_retries
from crime_weather.lib.settings import Settings, variable
from crime_weather.lib.sources.listing import SourceFile
from crime_weather.lib.sources.resource import Sources
from crime_weather.lib.specs import STORAGE
from crime_weather.lib.versions import digest
from crime_weather.lib.warehouse.loads import has_loaded

ON_SAMPLE = "No source is set, and the made-up sample needs no runs of its own."
# How long a source may fail to answer before that is worth an alert.
OUTAGE_SECONDS = 15 * 60
REST_SECONDS = 24 * 3600


class Watch(BaseModel):
    """A sensor's cursor."""

    # A digest of the sources' files, when it was first seen, and whether it has had its run.
    state: str = ""
    since: float = 0
    started: bool = False
    missing_since: float | None = None
    resting_until: float = 0
    # The last dead run that was started again.
    repeated: str = ""

    def look(self, flow: Flow, sources: Sources) -> dg.RunRequest | str:
        """Return the run that is due, or the reason why none is."""
        if time.time() < self.resting_until:
            return "The database is serverless, so it is looked at once a day and left to pause."
        rests = False
        try:
            # A sensor has only a minute.
            with without_retries():
                rests = any(s.is_woken_by_a_look(lambda: sources.database) for s in flow.sources)
                outcome = self._compare(flow, sources)
        except DataError as stop:
            is_told = self._note_missing(flow, sources, stop)
            if rests and is_told and not isinstance(stop, TransientError):
                self.resting_until = time.time() + REST_SECONDS
            return str(stop)
        if rests and (self.started or not self.state):
            self.resting_until = time.time() + REST_SECONDS
        if self.missing_since is not None:
            self.missing_since = None
            Alerts(sources.run).sources_found(flow.name)
        return outcome

    def _compare(self, flow: Flow, sources: Sources) -> dg.RunRequest | str:
        if any(map(sources.uses_sample, flow.sources)):
            if self.state:
                names = " and ".join(variable(source.name) for source in flow.sources)
                raise DataError(f"Nothing is left under the default names. Set {names}.")
            return ON_SAMPLE
        watched = [each for each in flow.sources if sources.connector(each).is_watchable]
        if not watched:
            return "Feeds are fetched by the nightly schedule."
        files = [sources.listing(source).files for source in watched]
        if (state := digest(files)) != self.state:
            self.state, self.since, self.started = state, time.time(), False
        # A run that fails is not asked for again: a corrected file is a new change.
        if self.started:
            return "Nothing has changed since the last run."
        if time.time() - self.since < sources.run.settings.quiet_seconds:
            return "A source has changed. Waiting for it to stay still."
        self.started = True
        if _is_loaded(flow, sources, [*chain(*files)]):
            return "A run has already loaded these files."
        return dg.RunRequest(run_key=f"{self.state}-{self.since}")

    def _note_missing(self, flow: Flow, sources: Sources, stop: DataError) -> bool:
        """Alert about a source that was there. Return False while it may yet come back."""
        if not self.state:
            return True
        if self.missing_since is None:
            self.missing_since = time.time()
        quiet = sources.run.load(Settings, only=["quiet_seconds"]).quiet_seconds
        patience = OUTAGE_SECONDS if isinstance(stop, TransientError) else quiet
        if time.time() - self.missing_since < patience:
            return False
        headline = f"{flow.name} has lost a source."
        Alerts(sources.run).step_failed(flow.name, SOURCES, str(stop), headline)
        return True


def _is_loaded(flow: Flow, sources: Sources, files: list[SourceFile]) -> bool:
    """Tell whether the last load of each of the flow's tables has read all these files."""
    stored = (STORAGE.get(asset.op.name) for asset in flow.assets)
    try:
        tables = [each.table(sources.run) for each in stored if each and each.published]
        return bool(tables) and all(has_loaded(sources.database, table, files) for table in tables)
    except DataError:
        # That is for a run to report, which alerts.
        return False
