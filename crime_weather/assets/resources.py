"""Hands Dagster the run's workspace, and the IO manager that passes manifests between assets."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from crime_weather.errors import Stop
from crime_weather.settings import Settings
from crime_weather.staging import Manifest
from crime_weather.workspace import Workspace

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
    if context.run and not _TRIGGER_TAGS.isdisjoint(context.run.tags):
        overrides = dict.fromkeys(Settings.names("one run"), False) | overrides
    with Workspace(overrides, context.run.run_id if context.run else "") as held:
        yield held


class StagingIOManager(dg.IOManager):
    def __init__(self, held: Workspace) -> None:
        self._workspace = held

    def handle_output(self, context: dg.OutputContext, obj: Manifest) -> None:
        self._workspace.stage(obj.asset).commit(obj)

    def load_input(self, context: dg.InputContext) -> Manifest:
        try:
            stage = self._workspace.stage(context.asset_key.to_user_string())
            return stage.manifest(context.dagster_type.typing_type)
        except Stop as stop:
            failure = plain_failure(stop)
        raise failure


@dg.io_manager(required_resource_keys={"workspace"}, description="Arrow parts in the work folder.")
def staging(context: dg.InitResourceContext) -> StagingIOManager:
    return StagingIOManager(context.resources.workspace)


def plain_failure(stop: Stop) -> dg.Failure:
    """Raise it outside the `except`, or the UI shows the stop's stack trace as well."""
    return dg.Failure(str(stop), allow_retries=False)


RESOURCES = {"workspace": workspace, "io_manager": staging}
