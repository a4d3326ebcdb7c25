"""Reads and cleans a source within one asset, for flows too small to show those as assets."""

from dataclasses import dataclass
from datetime import date
from functools import partial

from crime_weather.lib.cleaning.cleaner import clean_by_schema
from crime_weather.lib.schema import Schema, widened
from crime_weather.lib.wording import some_of
from crime_weather.staging import Manifest, Staged
from crime_weather.steps.cache import Cache, made_from
from crime_weather.steps.cleansing import Transform, cleanse
from crime_weather.steps.reading import RawManifest, read_source
from crime_weather.workspace import Workspace


@dataclass(frozen=True)
class Input:
    raw: RawManifest
    clean: Manifest
    # With the columns that the files added to it.
    schema: Schema

    @property
    def issues(self) -> Staged:
        return Staged(issues=self.clean.issues)

    @property
    def files(self) -> str:
        return some_of(table.name for table in self.raw.tables)


def read_clean(
    workspace: Workspace,
    setting: str,
    schema: Schema,
    transform: Transform = clean_by_schema,
    *,
    siblings: str = "",
    tomorrow: date | None = None,
) -> Input:
    """The transform is given the `schema` too."""
    raw = read_source(workspace, f"raw_{schema.name}", setting, schema, siblings)
    workspace.stage(raw.asset).commit(raw)
    schema = widened(schema, (name for table in raw.tables for name in table.columns))
    cache = Cache(workspace, f"formatted_{schema.name}")
    cleansed = cleanse(
        cache,
        raw,
        schema,
        partial(transform, schema=schema),
        day_first=workspace.settings.day_first,
        batch_bytes=workspace.settings.batch_bytes,
        tomorrow=tomorrow,
    )
    clean = cache.finish(Manifest, **made_from([raw], cleansed))
    cache.stage.commit(clean)
    return Input(raw, clean, schema)
