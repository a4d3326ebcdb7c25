"""The schedule and the sensor that start a job, in place of Data Factory's triggers."""

import hashlib
import time
from collections.abc import Sequence

import dagster as dg
from pydantic import BaseModel

from crime_weather.lib.errors import DataError
from crime_weather.workspace import Workspace

# Clocks change between one and three, so this time comes exactly once on every day.
NIGHTLY, TIME_ZONE = "30 4 * * *", "America/Chicago"
_ON_SAMPLE = "No source is set, and the made-up sample needs no runs of its own."


class Watch(BaseModel):
    """The sensor's cursor."""

    state: str = ""
    since: float = 0
    started: bool = False


def nightly_schedule(
    name: str, job: str, sources: Sequence[str], on: bool
) -> dg.ScheduleDefinition:
    @dg.schedule(
        name=f"{name}_nightly",
        job_name=job,
        cron_schedule=NIGHTLY,
        execution_timezone=TIME_ZONE,
        default_status=dg.DefaultScheduleStatus("RUNNING" if on else "STOPPED"),
        description="Runs the job every night at 04:30 in Chicago.",
    )
    def nightly() -> dg.RunRequest | dg.SkipReason:
        try:
            if any(map(Workspace().falls_back_on_sample, sources)):
                return dg.SkipReason(_ON_SAMPLE)
        except DataError:
            # A bad setting is for the run to report, which alerts.
            pass
        return dg.RunRequest()

    return nightly


def change_sensor(
    name: str, job: str, sources: Sequence[str], on: bool, every_seconds: int
) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"{name}_on_change",
        job_name=job,
        minimum_interval_seconds=every_seconds,
        default_status=dg.DefaultSensorStatus("RUNNING" if on else "STOPPED"),
        description="Starts one run when the sources have changed and then stayed still.",
    )
    def on_change(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        watch = Watch.model_validate_json(context.cursor or "{}")
        workspace = Workspace()
        try:
            if any(map(workspace.falls_back_on_sample, sources)):
                return dg.SensorResult(skip_reason=_ON_SAMPLE)
            watched = [name for name in sources if workspace.source(name).is_watchable]
            if not watched:
                return dg.SensorResult(skip_reason="Feeds are fetched by the nightly schedule.")
            state = _state_of(workspace, watched)
        except DataError as stop:
            return dg.SensorResult(skip_reason=str(stop))
        if state != watch.state:
            watch = Watch(state=state, since=time.time())
        # A run that fails is not asked for again: a corrected file is a new change.
        if watch.started:
            return dg.SensorResult(skip_reason="Nothing has changed since the last run.")
        if time.time() - watch.since < workspace.settings.quiet_seconds:
            waiting = "A source has changed. Waiting for it to stay still."
            return dg.SensorResult(skip_reason=waiting, cursor=watch.model_dump_json())
        watch.started = True
        request = dg.RunRequest(run_key=f"{watch.state}-{watch.since}")
        return dg.SensorResult([request], cursor=watch.model_dump_json())

    return on_change


def _state_of(workspace: Workspace, sources: Sequence[str]) -> str:
    files = [workspace.listing(setting).files for setting in sources]
    return hashlib.sha256(repr(files).encode()).hexdigest()[:16]
