"""Alerts about what a run cannot report itself: that it died, or that none has come."""

import dagster as dg

from crime_weather.lib.alerts import Alerts
from crime_weather.workspace import FLOW_TAG, Workspace


@dg.run_failure_sensor(
    monitor_all_code_locations=True,
    default_status=dg.DefaultSensorStatus.RUNNING,
    description="Alerts when a run was killed or could not start.",
)
def alert_on_dead_run(context: dg.RunFailureSensorContext) -> None:
    flow = context.dagster_run.tags.get(FLOW_TAG)
    if flow and not context.get_step_failure_events():
        Alerts().run_ended(flow, ["The run died or could not start. See the Dagster UI."])


@dg.sensor(
    minimum_interval_seconds=3600,
    default_status=dg.DefaultSensorStatus.RUNNING,
    description="Alerts when the newest merged date has stopped advancing.",
)
def alert_on_stale_data() -> dg.SkipReason:
    Alerts().check_progress(Workspace().today)
    return dg.SkipReason("This sensor only alerts.")
