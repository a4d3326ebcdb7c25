"""Report how a step ended. Hooks run within the run, so they need no daemon."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import dagster as dg

from crime_weather.lib.alerts import Alerts
from crime_weather.lib.checks import FILES_CHECK
from crime_weather.lib.errors import DataError
from crime_weather.lib.flow import Flow
from crime_weather.lib.specs import IO_MANAGER_KEY, STORAGE

INTERRUPTED = "The run was interrupted."
_CANCELLED = "A load that was under way has been undone."


def hooks_for(flow: Flow, asset: dg.AssetsDefinition) -> set[dg.HookDefinition]:
    name = asset.op.name
    # Such an asset's failure must not read as if the night's load had failed.
    upstream = (STORAGE.get(key.to_user_string()) for key in asset.dependency_keys)
    follows_a_load = any(storage and storage.published for storage in upstream)
    headline = f"{name} failed, but the tables before it are published." if follows_a_load else ""

    @dg.success_hook(name=f"close_alert_of_{name}", required_resource_keys={"workspace"})
    def on_success(context: dg.HookContext) -> None:
        alerts = Alerts(context.resources.workspace)
        alerts.step_succeeded(flow.name, name)
        checks = getattr(context.op_output_values.get("result"), "checks", {})
        if skipped := checks.get(FILES_CHECK.name):
            finding = None if skipped.passed else f"{flow.name}: {skipped.description}"
            alerts.episode(f"skipped-{name}", finding, same_as=finding or "")

    @dg.failure_hook(name=f"alert_of_{name}", required_resource_keys={"workspace", IO_MANAGER_KEY})
    def on_failure(context: dg.HookContext) -> None:
        error = context.op_exception
        cause = f"{name} ended in {type(error).__name__}. See the Dagster UI."
        if isinstance(error, DataError):
            cause = str(error)
            _fail_check(context, asset, error)
        Alerts(context.resources.workspace).step_failed(flow.name, name, cause, headline)
        # The work folder itself may be what has failed.
        with suppress(DataError, OSError):
            getattr(context.resources, IO_MANAGER_KEY).withdraw(name)

    return {on_success, on_failure}


def alert_if_interrupted(context: dg.InitResourceContext, flows: Sequence[Flow]) -> None:
    """Alert about a step that was cancelled or terminated, for which Dagster runs no hook."""
    if not (context.run and context.instance):
        return
    logs = partial(context.instance.all_logs, context.run.run_id)
    failures = (entry.get_dagster_event() for entry in logs(dg.DagsterEventType.STEP_FAILURE))
    steps = {failure.step_key for failure in failures if was_interrupted(failure)}
    for flow in flows:
        if any(asset.op.name in steps for asset in flow.assets):
            alerts = Alerts(context.resources.workspace)
            if logs(dg.DagsterEventType.RUN_CANCELING):
                alerts.step_failed(flow.name, "", _CANCELLED, f"{flow.name} was cancelled.")
            else:
                alerts.step_failed(flow.name, "", INTERRUPTED)


def was_interrupted(failure: dg.DagsterEvent) -> bool:
    error = failure.step_failure_data.error
    interruptions = (dg.DagsterExecutionInterruptedError.__name__, KeyboardInterrupt.__name__)
    return bool(error and (error.cause or error).cls_name in interruptions)


def _fail_check(context: dg.HookContext, asset: dg.AssetsDefinition, error: DataError) -> None:
    """Record the check that stopped a step, which could not yield it."""
    for key in asset.check_keys:
        if error.check and key.name == error.check.name:
            found = dg.AssetCheckEvaluation(
                key.asset_key, key.name, False, description=str(error), blocking=True
            )
            kind = dg.DagsterEventType.ASSET_CHECK_EVALUATION.value
            event = dg.DagsterEvent(
                kind, context.job_name, event_specific_data=found, step_key=context.step_key
            )
            context.instance.report_dagster_event(event, context.run_id)
