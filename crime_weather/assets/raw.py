"""The asset that reads a source. Every flow's is the same but for its schema."""

import dagster as dg

from crime_weather.assets import metadata
from crime_weather.assets.declaring import Events, Run, pipeline_asset, warning
from crime_weather.lib.schema import Schema, as_text
from crime_weather.lib.settings import variable
from crime_weather.lib.wording import some_of
from crime_weather.steps.reading import read_source

COLUMNS_CHECK = "has_every_column"


def raw_asset(name: str, setting: str, schema: Schema, what: str, flow: str) -> dg.AssetsDefinition:
    @pipeline_asset(
        as_text(schema),
        flow,
        name=name,
        description=f"{what} in `{variable(setting)}`, as text. An unchanged file is read once.",
        warnings={COLUMNS_CHECK: "Each file has the optional columns too. An absent one is null."},
        kinds={"csv", "parquet", "excel"},
    )
    def raw(workspace: Run) -> Events:
        manifest = read_source(workspace, name, setting, schema)
        tables = manifest.tables
        absent = [
            f"{table.name} has no {', '.join(table.absent)}" for table in tables if table.absent
        ]
        yield warning(COLUMNS_CHECK, some_of(absent, 3), "No column is absent.")
        yield dg.Output(
            manifest,
            metadata={
                **metadata.staged(workspace.stage(name), manifest),
                "source": workspace.describe(setting),
                "files parsed": manifest.files_parsed,
                **metadata.files(manifest),
            },
        )

    return raw
