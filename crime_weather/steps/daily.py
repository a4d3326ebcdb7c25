"""From the merged crimes to `dbo.CrimeWeatherDaily`."""

from dataclasses import replace
from functools import partial

import pandas as pd
import pyarrow.compute as pc

from crime_weather.defs.report.daily import count_days, daily_rows
from crime_weather.defs.report.schema import DAILY
from crime_weather.lib.frames import to_frame
from crime_weather.lib.parallel import on_all_cores
from crime_weather.lib.warehouse.publish import Published
from crime_weather.staging import Manifest, Part, Stage, Staged
from crime_weather.steps.cache import Cache, made_from, stage_rows
from crime_weather.steps.merging import MergedManifest
from crime_weather.steps.publishing import publish_accounted, staged_content
from crime_weather.workspace import Workspace


def publish_daily(
    workspace: Workspace, asset: str, merged: MergedManifest
) -> tuple[Manifest, Published]:
    cache = Cache(workspace, asset)
    stage = cache.stage
    days = cache.once(merged.version, Staged, partial(_stage_days, merged))
    manifest = cache.finish(Manifest, **made_from([merged], days))
    counted = pc.sum(stage.read_all(days.parts)["crimes"]).as_py()
    account = replace(merged.account, published=counted, action="counted")
    # The merged table has been guarded against shrinking, and this one must follow it.
    content = staged_content(stage, DAILY, days.parts, guard="nothing")
    return manifest, publish_accounted(workspace, manifest, account, content)


def _stage_days(merged: MergedManifest, stage: Stage, key: str) -> Staged:
    def count(part: Part) -> pd.DataFrame:
        return count_days(to_frame(stage.read(part).select(["Date", "Arrest", "Domestic"])))

    counts = pd.concat(on_all_cores(partial(count, part) for part in merged.parts))
    days = daily_rows(counts, to_frame(stage.read(merged.weather)))
    return Staged(parts=stage_rows(stage, key, days, DAILY))
