"""What every flow proves before it publishes: its inputs are current, and its rows add up."""

import json
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from crime_weather.lib.audit import ISSUES
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_frame
from crime_weather.lib.row_counts import RowCounts
from crime_weather.lib.schema import Schema, arrow_schema
from crime_weather.lib.settings import variable
from crime_weather.lib.warehouse.connection import Warehouse
from crime_weather.lib.warehouse.content import Content, Guard, Load
from crime_weather.lib.warehouse.publish import Plan, Published, publish
from crime_weather.lib.wording import some_of
from crime_weather.shipped_files import SAMPLE
from crime_weather.staging import Manifest, Part, Stage, digest
from crime_weather.workspace import Workspace


def tally(stage: Stage, issues: Iterable[Part]) -> pd.DataFrame:
    """The rows under each action, rule and column."""
    entries = stage.read_all(issues, arrow_schema(ISSUES))
    counts = entries.group_by(["action", "rule", "column"]).aggregate([("rows", "sum")])
    counts = counts.rename_columns({"rows_sum": "rows"})
    return to_frame(counts.sort_by([("action", "ascending"), ("rows", "descending")]))


def staged_content(
    stage: Stage, schema: Schema, parts: list[Part], guard: Guard = "rows"
) -> Content:
    rows = sum(part.rows for part in parts)
    return Content.whole(schema, rows, digest(parts), lambda: map(stage.read, parts), guard)


def is_sample(manifest: Manifest) -> bool:
    return any(Path(file.location).is_relative_to(SAMPLE) for file in manifest.files)


def check_stale(workspace: Workspace, manifest: Manifest) -> None:
    for asset, version in manifest.upstream.items():
        if workspace.stage(asset).manifest(Manifest).version != version:
            raise DataError(
                f"{asset} has changed since it was used. Materialize what depends on it."
            )
    for setting, staged in manifest.sources.items():
        if differing := set(staged) ^ set(workspace.listing(setting).files):
            raise DataError(
                f"The staged data is not from {variable(setting)} as it is now (it differs in "
                f"{some_of(sorted({file.name for file in differing}))}). Materialize all assets."
            )


def publish_accounted(
    workspace: Workspace,
    manifest: Manifest,
    account: RowCounts,
    main: Content | Plan,
    *others: Content,
) -> Published:
    account.assert_balanced()
    if not workspace.publishes:
        return Published("nothing", "a preview", 0, 0, [])
    check_stale(workspace, manifest)
    warehouse = Warehouse(workspace.settings)
    if any(map(workspace.falls_back_on_sample, manifest.sources)) and not warehouse.is_default:
        raise DataError(
            f"No source is set, and the made-up sample goes only to the default DuckDB file, not "
            f"to {warehouse}. Set {' and '.join(map(variable, manifest.sources))}."
        )
    files = manifest.files
    load = Load(
        run_id=workspace.run_id,
        file_names=[file.name for file in files],
        sources=json.dumps([{"source": f.location, "version": f.version} for f in files]),
        is_sample=is_sample(manifest),
        counts={
            "rows_read": account.read,
            "rows_rejected": account.rejected,
            "rows_superseded": account.superseded,
            "rows_unmatched": account.unmatched,
            "values_nulled": account.nulled,
        },
    )
    return publish(warehouse, load, main, *others)
