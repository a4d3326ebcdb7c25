"""Hands Dagster the run's workspace, and the IO manager that passes manifests between assets."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import dagster as dg

from crime_weather.lib.alerts import Alerts
from crime_weather.lib.errors import DataError
from crime_weather.lib.settings import Settings
from crime_weather.staging import Manifest
from crime_weather.workspace import FLOW_TAG, MAIN_FLOW, Workspace

_TRIGGER_TAGS = {"dagster/schedule_name", "dagster/sensor_name"}


def _launchpad_fields() -> dict[str, dg.Field]:
    types = {field.alias or name: field.annotation for name, field in Settings.model_fields.items()}
    return {
        name: dg.Field(
            bool if types[name] in (bool, bool | None) else str,
            is_required=False,
            description=meaning,
        )
        for name, meaning in Settings.names("launchpad", "one run").items()
    }


@dg.resource(
    config_schema=_launchpad_fields(),
    description="Settings for this run. What is left out comes from the CW_ variables.",
)
def workspace(context: dg.InitResourceContext) -> Iterator[Workspace]:
    overrides: dict[str, Any] = dict(context.resource_config)
    run = context.run
    assert run
    unattended = not _TRIGGER_TAGS.isdisjoint(run.tags)
    if unattended:
        overrides = dict.fromkeys(Settings.names("one run"), False) | overrides
    with Workspace(overrides, run.run_id, unattended) as held:
        yield held
        # From the run itself, so that it needs no daemon.
        with suppress(DataError):
            _report_end(held, Alerts())


def _report_end(run: Workspace, alerts: Alerts) -> None:
    for flow in run.published | run.failures.keys():
        alerts.run_ended(flow, run.failures.get(flow, []))
    # Another flow's ping would hide that the main job has fallen silent.
    if MAIN_FLOW in run.published - run.failures.keys():
        alerts.heartbeat()


class StagingIOManager(dg.IOManager):
    def __init__(self, held: Workspace) -> None:
        self._workspace = held

    def handle_output(self, context: dg.OutputContext, obj: Manifest) -> None:
        self._workspace.stage(obj.asset).commit(obj)

    def load_input(self, context: dg.InputContext) -> Manifest:
        try:
            stage = self._workspace.stage(context.asset_key.to_user_string())
            return stage.manifest(context.dagster_type.typing_type)
        except DataError as stop:
            cause = stop
        raise failure(self._workspace, context.op_def.tags[FLOW_TAG], cause)


@dg.io_manager(required_resource_keys={"workspace"}, description="Arrow parts in the work folder.")
def staging(context: dg.InitResourceContext) -> StagingIOManager:
    return StagingIOManager(context.resources.workspace)


def failure(run: Workspace, flow: str, stop: DataError) -> dg.Failure:
    """Raise it outside the `except`, or the UI shows the stop's stack trace as well."""
    run.failures[flow].append(str(stop))
    return dg.Failure(str(stop), allow_retries=False)


RESOURCES = {"workspace": workspace, "io_manager": staging}
