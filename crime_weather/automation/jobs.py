"""Gives a flow its job, and the triggers that start it."""

from collections.abc import Sequence

import dagster as dg

from crime_weather.automation.triggers import change_sensor, nightly_schedule
from crime_weather.workspace import FLOW_TAG


def job_with_triggers(
    flow: str, description: str, sources: Sequence[str], on: bool = False, every_seconds: int = 15
) -> dg.Definitions:
    """The job runs the asset group named `flow`. With `on`, its triggers start switched on."""
    job = dg.define_asset_job(
        f"{flow}_job",
        dg.AssetSelection.groups(flow),
        description=description,
        run_tags={FLOW_TAG: flow},
    )
    return dg.Definitions(
        jobs=[job],
        schedules=[nightly_schedule(flow, job.name, sources, on)],
        sensors=[change_sensor(flow, job.name, sources, on, every_seconds)],
    )
