"""From trips to files of trips with their distances."""

from functools import partial

from crime_weather.flows.outcome import Outcome
from crime_weather.flows.taxi.inputs import read_trips
from crime_weather.flows.taxi.schema import TRIPS_ISSUES
from crime_weather.lib.errors import DataError
from crime_weather.lib.outputs.delivery import Delivery
from crime_weather.lib.outputs.folders import open_folder
from crime_weather.lib.outputs.formats import write_rows
from crime_weather.lib.row_counts import RowCounts
from crime_weather.staging import Manifest, Part, Stage, Staged, digest
from crime_weather.steps.cache import Cache, made_from
from crime_weather.steps.publishing import publish_accounted, staged_content, tally
from crime_weather.workspace import Workspace


def taxi_trips(workspace: Workspace, asset: str) -> Outcome:
    """Each trip with its straight-line distance, written as Parquet or CSV."""
    settings = workspace.settings
    if settings.taxi_output and workspace.falls_back_on_sample("taxi_source"):
        raise DataError("The made-up sample does not go to CW_TAXI_OUTPUT. Set CW_TAXI_SOURCE.")
    trips = read_trips(workspace)
    cache, parts = Cache(workspace, asset), trips.clean.parts
    groups = [parts] if settings.taxi_one_file else [[part] for part in parts]
    jobs = {
        digest(g, settings.taxi_format): partial(_write, g, settings.taxi_format) for g in groups
    }
    files = [written.parts[0] for written in cache.compute(jobs, Staged, "Writing trips")]

    stage = cache.stage
    manifest = cache.finish(Manifest, **made_from([trips.clean], trips.clean))
    written = sum(file.rows for file in files)
    account = RowCounts.of(manifest.rows_read, written, tally(stage, manifest.issues))
    folder = open_folder(settings.taxi_output or str(workspace.folder / asset), settings)
    published = publish_accounted(
        workspace,
        manifest,
        account,
        partial(Delivery, folder, asset, stage, files),
        staged_content(stage, TRIPS_ISSUES, manifest.issues),
    )
    return Outcome(manifest, trips.schema, published, [trips], [account])


def _write(parts: list[Part], format: str, stage: Stage, key: str) -> Staged:
    write = partial(write_rows, map(stage.read, parts), format)
    return Staged(parts=[stage.write_file(f"{key}.{format}", write)])
