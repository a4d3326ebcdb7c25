"""Joins the staged crimes to the weather and publishes them.

The joined rows go straight to the database. Which days match, and which have changed, is known
beforehand from a small summary of each part.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date
from functools import partial

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.defs.crime.schema import CRIME
from crime_weather.defs.merged.schema import MERGED, WEATHER_COLUMNS
from crime_weather.defs.merged.transforms import join_weather
from crime_weather.lib.audit import ISSUES, UNMATCHED
from crime_weather.lib.cleaning.issues import entries
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_array, to_frame, to_table
from crime_weather.lib.parallel import on_all_cores
from crime_weather.lib.row_counts import RowCounts
from crime_weather.lib.schema import DATE
from crime_weather.lib.validation import validated
from crime_weather.lib.warehouse.content import Content, Slice
from crime_weather.lib.warehouse.fingerprints import add_up, summarize_days
from crime_weather.lib.warehouse.publish import Published
from crime_weather.lib.wording import some_of
from crime_weather.staging import Manifest, Part, Stage, Staged, code_version, digest
from crime_weather.steps.cache import Cache, made_from, stage_issues
from crime_weather.steps.publishing import publish_accounted, staged_content, tally
from crime_weather.workspace import Workspace

# The others follow from these, so hashing them would tell nothing more.
_HASHED = [name for name in CRIME.columns if name not in ("Year", "Month", "Day", "Location")]


class MergedManifest(Manifest):
    """Its parts are the crimes'. With the weather, they give the published rows."""

    weather: Part
    account: RowCounts
    unmatched_days: list[date]

    def batches(self, stage: Stage) -> Iterator[pa.Table]:
        return on_all_cores(partial(merged_rows, stage, part, self.weather) for part in self.parts)


@dataclass(frozen=True)
class Merge:
    manifest: MergedManifest
    published: Published
    days: list[date]
    first_rows: pa.Table

    @property
    def account(self) -> RowCounts:
        return self.manifest.account

    @property
    def unmatched_days(self) -> list[date]:
        return self.manifest.unmatched_days


def merge_and_publish(
    workspace: Workspace, asset: str, crime: Manifest, weather: Manifest
) -> Merge:
    cache = Cache(workspace, asset)
    stage, (weather_part,) = cache.stage, weather.parts
    jobs = {digest("days", part): partial(_summarize, part) for part in crime.parts}
    summaries = [stage.read(s.parts[0]) for s in cache.compute(jobs, Staged, "Comparing days")]
    crime_days = add_up(summaries)
    weather_days = add_up([summarize_days(stage.read(weather_part), "datetime", WEATHER_COLUMNS)])
    has_weather = crime_days["day"].isin(weather_days["day"])
    if not has_weather.any():
        raise DataError(
            f"No crime has weather: the crimes in {_files(crime)} run {_span(crime_days)}, and the "
            f"weather in {_files(weather)} {_span(weather_days)}. Get weather for the same dates."
        )

    unmatched = crime_days[~has_weather]
    no_weather = entries(
        unmatched, "Date", unmatched["day"], "no_weather", UNMATCHED, unmatched["rows"]
    )
    crime_issues = crime.issues + stage_issues(
        stage, digest(crime.version, weather.version), no_weather
    )

    def batches(days: Collection[date | None]) -> Iterator[pa.Table]:
        wanted = pa.array(days, DATE)
        return on_all_cores(
            partial(merged_rows, stage, part, weather_part, wanted)
            for part, summary in zip(crime.parts, summaries, strict=True)
            if pc.any(pc.is_in(summary["day"], wanted)).as_py()
        )

    content = Content(MERGED, _slices(crime_days, weather_days), batches, day_column="Date")
    account = RowCounts.of(crime.rows_read, content.rows, tally(stage, crime_issues))
    manifest = cache.finish(
        MergedManifest,
        **made_from(
            [crime, weather], Staged(parts=crime.parts, issues=crime_issues + weather.issues)
        ),
        weather=weather_part,
        account=account,
        unmatched_days=_dates(unmatched),
    )
    issues = staged_content(stage, ISSUES, manifest.issues)
    published = publish_accounted(workspace, manifest, account, content, issues)
    days = _dates(crime_days[has_weather])
    return Merge(manifest, published, days, next(batches(days[:1])))


def merged_rows(stage: Stage, part: Part, weather: Part, days: pa.Array | None = None) -> pa.Table:
    crimes = stage.read(part)
    if days is not None and not pc.all(wanted := pc.is_in(crimes["Date"], days)).as_py():
        crimes = crimes.filter(wanted)
    rows = join_weather(to_frame(crimes), to_frame(stage.read(weather)))
    return to_table(validated(rows, MERGED))


def _summarize(part: Part, stage: Stage, key: str) -> Staged:
    return Staged(parts=[stage.write(key, summarize_days(stage.read(part), "Date", _HASHED))])


def _slices(crime_days: pd.DataFrame, weather_days: pd.DataFrame) -> dict[date | None, Slice]:
    weather_hashes = dict(zip(_dates(weather_days), weather_days["hash"].tolist(), strict=True))
    crimes = zip(
        _dates(crime_days), crime_days["rows"].tolist(), crime_days["hash"].tolist(), strict=True
    )
    # The code's version is in it, since other code may join the same inputs differently.
    code = int(code_version(), 16)
    return {
        day: Slice(rows, f"{crime_hash:016x}{weather_hashes[day] ^ code:016x}")
        for day, rows, crime_hash in crimes
        if day in weather_hashes
    }


def _dates(days: pd.DataFrame) -> list[date]:
    return to_array(days["day"]).to_pylist()


def _span(days: pd.DataFrame) -> str:
    return f"from {days['day'].min()} to {days['day'].max()}"


def _files(manifest: Manifest) -> str:
    return some_of(file.name for file in manifest.files)
