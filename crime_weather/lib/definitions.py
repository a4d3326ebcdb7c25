"""Turn flows into Dagster's definitions."""

from collections.abc import Mapping, Sequence
from typing import Any
from zoneinfo import ZoneInfo

import dagster as dg

from crime_weather.lib.flow import FLOW_TAG, Flow
from crime_weather.lib.hooks import hooks_for
from crime_weather.lib.resources import Launchpad, build_resources
from crime_weather.lib.triggers import change_sensor, nightly_schedule


def definitions_of(
    flows: Sequence[Flow], zone: ZoneInfo, resources: Mapping[str, Any]
) -> dg.Definitions:
    """Give each flow its asset group, hooks, job and triggers. `zone` says when a day begins."""
    return dg.Definitions(
        assets=[_in_flow(asset, flow) for flow in flows for asset in flow.assets],
        jobs=[
            dg.define_asset_job(
                flow.job_name,
                dg.AssetSelection.groups(flow.name),
                description=flow.description,
                run_tags={FLOW_TAG: flow.name},
            )
            for flow in flows
        ],
        schedules=[nightly_schedule(flow, zone) for flow in flows],
        sensors=[change_sensor(flow, zone) for flow in flows if flow.sources],
        resources={**build_resources(flows, zone), **resources},
    )


def launchpad_in(definitions: dg.Definitions) -> Launchpad | None:
    """Return the resource that knows the flows of these definitions, if they have any."""
    found = (definitions.resources or {}).get("workspace")
    return found if isinstance(found, Launchpad) else None


def _in_flow(asset: dg.AssetsDefinition, flow: Flow) -> dg.AssetsDefinition:
    """Put an asset in its flow's group, with the flow's hooks."""
    # An asset that is passed over has no check results, which `dg.asset` has no way to allow.
    outs = {
        name: dg.Out(out.dagster_type, out.description, False, out.io_manager_key, out.metadata)
        for name, out in asset.op.outs.items()
    }
    op = asset.op.with_replaced_properties(asset.op.name, outs=outs)
    attributes: dict[str, Any] = {"node_def": op, "execution_type": None}
    asset = dg.AssetsDefinition(**asset.get_attributes_dict() | attributes)
    grouped = asset.map_asset_specs(lambda spec: spec.replace_attributes(group_name=flow.name))
    return grouped.with_hooks(hooks_for(flow, asset))
