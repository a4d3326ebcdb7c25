"""The schedule and the sensors, in place of Data Factory's triggers."""

import time
from zoneinfo import ZoneInfo

import dagster as dg
from pydantic import BaseModel

from crime_weather.lib.alerts import Alerts
from crime_weather.lib.errors import DataError
from crime_weather.lib.flow import FLOW_TAG, Flow
from crime_weather.lib.run_settings import RunSettings
from crime_weather.lib.sources.resource import Sources
from crime_weather.lib.versions import digest
from crime_weather.lib.work_folder import WorkFolder

# Clocks change between one and three, so this time comes exactly once on every day.
NIGHTLY = "30 4 * * *"
_ON_SAMPLE = "No source is set, and the made-up sample needs no runs of its own."


class Watch(BaseModel):
    """The sensor's cursor."""

    state: str = ""
    since: float = 0
    started: bool = False


def nightly_schedule(flow: Flow, zone: ZoneInfo) -> dg.ScheduleDefinition:
    @dg.schedule(
        name=f"{flow.name}_nightly",
        job_name=flow.job_name,
        cron_schedule=NIGHTLY,
        execution_timezone=zone.key,
        default_status=dg.DefaultScheduleStatus("RUNNING" if flow.starts_on else "STOPPED"),
        description=f"Runs the job every night at 04:30, {zone.key}.",
    )
    def nightly() -> dg.RunRequest | dg.SkipReason:
        try:
            if any(map(_sources(flow, zone).uses_sample, flow.sources)):
                return dg.SkipReason(_ON_SAMPLE)
        except DataError:
            # A bad setting is for the run to report, which alerts.
            pass
        return dg.RunRequest()

    return nightly


def change_sensor(flow: Flow, zone: ZoneInfo) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"{flow.name}_on_change",
        job_name=flow.job_name,
        minimum_interval_seconds=flow.poll_seconds,
        default_status=dg.DefaultSensorStatus("RUNNING" if flow.starts_on else "STOPPED"),
        description="Starts one run when the sources have changed and then stayed still.",
    )
    def on_change(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        watch = Watch.model_validate_json(context.cursor or "{}")
        sources = _sources(flow, zone)
        try:
            if any(map(sources.uses_sample, flow.sources)):
                return dg.SensorResult(skip_reason=_ON_SAMPLE)
            watched = [each for each in flow.sources if sources.connector(each).is_watchable]
            if not watched:
                return dg.SensorResult(skip_reason="Feeds are fetched by the nightly schedule.")
            state = digest([sources.listing(source).files for source in watched])
        except DataError as stop:
            return dg.SensorResult(skip_reason=str(stop))
        if state != watch.state:
            watch = Watch(state=state, since=time.time())
        # A run that fails is not asked for again: a corrected file is a new change.
        if watch.started:
            return dg.SensorResult(skip_reason="Nothing has changed since the last run.")
        if time.time() - watch.since < sources.run.settings.quiet_seconds:
            waiting = "A source has changed. Waiting for it to stay still."
            return dg.SensorResult(skip_reason=waiting, cursor=watch.model_dump_json())
        watch.started = True
        request = dg.RunRequest(run_key=f"{watch.state}-{watch.since}")
        return dg.SensorResult([request], cursor=watch.model_dump_json())

    return on_change


@dg.run_failure_sensor(
    monitor_all_code_locations=True,
    default_status=dg.DefaultSensorStatus.RUNNING,
    description="Alerts when a run was killed or could not start.",
)
def alert_on_dead_run(context: dg.RunFailureSensorContext) -> None:
    flow = context.dagster_run.tags.get(FLOW_TAG)
    if flow and not context.get_step_failure_events():
        cause = "The run died or could not start. See the Dagster UI."
        Alerts(RunSettings()).step_failed(flow, "", cause)


def _sources(flow: Flow, zone: ZoneInfo) -> Sources:
    return Sources(WorkFolder(RunSettings(zone=zone)), [flow.sources])
