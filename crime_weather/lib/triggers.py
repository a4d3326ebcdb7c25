"""The schedule and the sensors, in place of Data Factory's triggers."""

from zoneinfo import ZoneInfo

import dagster as dg

from crime_weather.lib.alerts import Alerts
from crime_weather.lib.errors import DataError
from crime_weather.lib.flow import FLOW_TAG, Flow
from crime_weather.lib.hooks import was_interrupted
from crime_weather.lib.run_settings import RunSettings
from crime_weather.lib.sources.resource import Sources
from crime_weather.lib.watch import ON_SAMPLE, Watch
from crime_weather.lib.work_folder import WorkFolder

# Clocks change between one and three, so this time comes exactly once on every day.
NIGHTLY = "30 4 * * *"
# Its value is the dead run that this one is in place of.
REPEAT_TAG = "crime_weather/repeats"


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
                return dg.SkipReason(ON_SAMPLE)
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
        description="Starts one run when the sources have changed and stayed still, or a run died.",
    )
    def on_change(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        watch = Watch.model_validate_json(context.cursor or "{}")
        if (dead := _run_to_repeat(context, flow)) and dead != watch.repeated:
            watch.repeated = dead
            outcome: dg.RunRequest | str = dg.RunRequest(f"after-{dead}", tags={REPEAT_TAG: dead})
        else:
            outcome = watch.look(flow, _sources(flow, zone))
        if isinstance(outcome, str):
            return dg.SensorResult(skip_reason=outcome, cursor=watch.model_dump_json())
        return dg.SensorResult([outcome], cursor=watch.model_dump_json())

    return on_change


@dg.run_failure_sensor(
    minimum_interval_seconds=15,
    monitor_all_code_locations=True,
    default_status=dg.DefaultSensorStatus.RUNNING,
    description="Alerts when a run was killed or could not start.",
)
def alert_on_dead_run(context: dg.RunFailureSensorContext) -> None:
    flow = context.dagster_run.tags.get(FLOW_TAG)
    if flow and not context.get_step_failure_events():
        cause = "The run died or could not start. See the Dagster UI."
        Alerts(RunSettings()).step_failed(flow, "", cause)


def _run_to_repeat(context: dg.SensorEvaluationContext, flow: Flow) -> str | None:
    """Return the ID of the flow's latest run, if that was cut short and nobody meant it to be."""
    try:
        instance = context.instance
    except dg.DagsterInvariantViolationError:
        # As when someone tests the sensor with `build_sensor_context()`.
        return None
    for run in instance.get_runs(dg.RunsFilter(job_name=flow.job_name), limit=1):
        # A command may have had other settings. And a run that dies twice will keep dying.
        is_ours = run.remote_job_origin and REPEAT_TAG not in run.tags
        if is_ours and run.status == dg.DagsterRunStatus.FAILURE:
            failures = instance.all_logs(run.run_id, dg.DagsterEventType.STEP_FAILURE)
            if all(was_interrupted(entry.get_dagster_event()) for entry in failures):
                return run.run_id
    return None


def _sources(flow: Flow, zone: ZoneInfo) -> Sources:
    return Sources(WorkFolder(RunSettings(zone=zone)), [flow.sources])
