"""Wire the resources of a run. Each reads its settings when first used, so within a step."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from crime_weather.lib.flow import Flow, declared_settings
from crime_weather.lib.hooks import alert_if_interrupted
from crime_weather.lib.io_manager import DatasetIOManager
from crime_weather.lib.run_settings import RunSettings, is_unattended
from crime_weather.lib.secrets import is_refused_url
from crime_weather.lib.settings import scope_of
from crime_weather.lib.sources.resource import Sources
from crime_weather.lib.specs import IO_MANAGER_KEY
from crime_weather.lib.warehouse.resource import Warehouse
from crime_weather.lib.work_folder import WorkFolder

_SWITCH = TypeAdapter(bool)


class Launchpad(dg.ResourceDefinition):
    """The `workspace` resource, whose config has the settings of these flows, filled in."""

    def __init__(self, flows: Sequence[Flow], zone: tzinfo) -> None:
        self.flows, self.zone = flows, zone
        fields = {n: f for n, f in declared_settings(flows).items() if scope_of(f) != "environment"}
        shown = {name: _current_value(name, field) for name, field in fields.items()}
        switches = [name for name, field in fields.items() if scope_of(field) == "one run"]

        def create(context: dg.InitResourceContext) -> RunSettings:
            # A field that was left as it was shown has not been set.
            overrides = {n: v for n, v in context.resource_config.items() if v != shown[n]}
            run = RunSettings(overrides, zone)
            if context.run:
                run.run_id, run.tags = context.run.run_id, context.run.tags
                run.is_from_ui = "dagster/from_ui" in run.tags or bool(
                    context.run.remote_job_origin
                )
            # A switch in the environment of a service would hold for all of its runs.
            if run.is_from_ui or is_unattended(run.tags):
                run.overrides = {name: shown[name] for name in switches} | overrides
            return run

        config = {
            name: dg.Field(
                dg.Noneable(bool if _is_switch(field) else str),
                default_value=shown[name],
                description=field.description,
            )
            for name, field in fields.items()
        }
        super().__init__(create, config, "Settings for this run, in place of the CW_ variables.")


def build_resources(flows: Sequence[Flow], zone: tzinfo) -> dict[str, Any]:
    @dg.resource(required_resource_keys={"workspace"}, description="Staged rows, and their lock.")
    def work_folder(context: dg.InitResourceContext) -> Iterator[WorkFolder]:
        with WorkFolder(context.resources.workspace) as folder:
            yield folder
        alert_if_interrupted(context, flows)

    @dg.resource(required_resource_keys={"work_folder"}, description="Files, blobs and feeds.")
    def sources(context: dg.InitResourceContext) -> Sources:
        folder = context.resources.work_folder
        is_broad = folder.run.is_from_ui or len(_flows_of(context.run, flows)) > 1
        return Sources(folder, [flow.sources for flow in flows], is_broad)

    @dg.resource(required_resource_keys={"work_folder"}, description="The database to publish to.")
    def warehouse(context: dg.InitResourceContext) -> Warehouse:
        return Warehouse(context.resources.work_folder)

    @dg.io_manager(required_resource_keys={"sources", "warehouse"})
    def datasets(context: dg.InitResourceContext) -> DatasetIOManager:
        """Give a table as a Dataset, a DataFrame or an Arrow table, by the annotation."""
        return DatasetIOManager(
            assets_of(flows), context.resources.sources, context.resources.warehouse
        )

    return {
        "workspace": Launchpad(flows, zone),
        "work_folder": work_folder,
        "sources": sources,
        "warehouse": warehouse,
        IO_MANAGER_KEY: datasets,
    }


def assets_of(flows: Sequence[Flow]) -> dict[str, dg.AssetsDefinition]:
    """Return the flows' assets that give datasets, by name."""
    return {
        key.to_user_string(): asset
        for flow in flows
        for asset in flow.assets
        for key in asset.keys
        if asset.get_io_manager_key_for_asset_key(key) == IO_MANAGER_KEY
    }


def _flows_of(run: dg.DagsterRun | None, flows: Sequence[Flow]) -> list[Flow]:
    """Return the flows that a run takes in."""
    if not run:
        return []
    if own := [flow for flow in flows if flow.job_name == run.job_name]:
        return own
    selected = run.asset_selection
    return [f for f in flows if not selected or any(asset.keys & selected for asset in f.assets)]


def _is_switch(field: FieldInfo) -> bool:
    return field.annotation in (bool, bool | None)


def _current_value(name: str, field: FieldInfo) -> str | bool | None:
    """Return what the Launchpad shows. A switch for one run is always off there."""
    given = None if scope_of(field) == "one run" else RunSettings().given(name)
    # Dagster stores what it shows, and such an address tends to hold a SAS.
    if given is None or is_refused_url(given):
        given = field.default.as_posix() if isinstance(field.default, Path) else field.default
    if given is None or not _is_switch(field):
        return None if given is None else str(given)
    try:
        return _SWITCH.validate_python(given)
    except ValidationError:
        return None
