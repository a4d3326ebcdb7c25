"""From the days and the merged crimes to `dbo.CrimeWeatherEffects` and `report.html`."""

from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from crime_weather.defs.report.schema import EFFECTS
from crime_weather.defs.report.summaries import Summary, combine, summarize_batch
from crime_weather.lib.frames import to_frame
from crime_weather.lib.parallel import on_all_cores
from crime_weather.lib.warehouse.publish import Published
from crime_weather.staging import Manifest, Stage, Staged
from crime_weather.steps.cache import Cache, made_from, stage_rows
from crime_weather.steps.merging import MergedManifest, merged_rows
from crime_weather.steps.publishing import is_sample, publish_accounted, staged_content, tally
from crime_weather.workspace import REPORT_FILE, Workspace

SAMPLE_BANNER = "<strong>This is the made-up sample."


class Rendered(Staged):
    """Its parts are the effects."""

    answer: str
    doubt: str | None
    page: str
    headline_png: str  # In Base64.


@dataclass(frozen=True)
class Report:
    manifest: Manifest
    published: Published
    rendered: Rendered
    path: Path


def publish_report(
    workspace: Workspace, asset: str, daily: Manifest, merged: MergedManifest
) -> Report:
    cache = Cache(workspace, asset)
    rendered = cache.once(daily.version, Rendered, partial(_render, daily, merged))
    manifest = cache.finish(Manifest, **made_from([merged, daily], rendered))
    effects = staged_content(cache.stage, EFFECTS, rendered.parts, guard="nothing")
    published = publish_accounted(workspace, manifest, merged.account, effects)
    # Last, so that whatever refuses the table also leaves the old page in place.
    path = workspace.folder / REPORT_FILE
    if is_sample(merged) and path.is_file() and SAMPLE_BANNER not in path.read_text("utf-8"):
        path = path.with_stem("sample-report")
    draft = path.with_suffix(".draft")
    draft.write_text(rendered.page, "utf-8")
    draft.replace(path)
    return Report(manifest, published, rendered, path)


def _render(daily: Manifest, merged: MergedManifest, stage: Stage, key: str) -> Rendered:
    with ThreadPoolExecutor(1) as background:
        summarizing = background.submit(_summarize, merged, stage)
        # The libraries behind these take a second to import, which the rows spend in Arrow.
        from crime_weather.defs.report import effects, findings, page

        summary = summarizing.result()
    study = effects.study(to_frame(stage.read_all(daily.parts)), summary.by_type)
    provenance = page.Provenance(
        [file.name for file in merged.files],
        is_sample(merged),
        merged.account,
        tally(stage, merged.issues),
        merged.unmatched_days,
    )
    text, picture = page.render(study, summary, provenance)
    return Rendered(
        parts=stage_rows(stage, key, study.effects, EFFECTS),
        answer=findings.answer(study),
        doubt=findings.doubt(study),
        page=text,
        headline_png=b64encode(picture).decode(),
    )


def _summarize(merged: MergedManifest, stage: Stage) -> Summary:
    tasks = (
        lambda part=part: summarize_batch(merged_rows(stage, part, merged.weather))
        for part in merged.parts
    )
    return combine(list(on_all_cores(tasks)))
