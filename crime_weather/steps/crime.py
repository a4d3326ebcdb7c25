"""From raw crimes to one clean row for each crime."""

from datetime import timedelta
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.defs.crime.repeats import cases_given_elsewhere, repeated_ids
from crime_weather.defs.crime.schema import CRIME
from crime_weather.defs.crime.transforms import clean_crimes
from crime_weather.lib.audit import SUPERSEDED
from crime_weather.lib.cleaning.issues import all_entries, entries
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_frame
from crime_weather.lib.schema import SOURCE
from crime_weather.staging import Manifest, Part, Stage, Staged, digest
from crime_weather.steps.cache import Cache, made_from, stage_outcome
from crime_weather.steps.cleansing import cleanse
from crime_weather.steps.reading import RawManifest
from crime_weather.workspace import Workspace

RULES = {"ID": "repeated_id", "Case Number": "case_given_elsewhere"}


def format_crime(workspace: Workspace, asset: str, raw: RawManifest) -> Manifest:
    cache = Cache(workspace, asset)
    for table in raw.tables:
        if "unique_key" in table.header:
            _check_false_utc(table.name, cache.stage.read(table.batches[0][0])["Date"])
    cleansed = cleanse(
        cache,
        raw,
        CRIME,
        clean_crimes,
        day_first=workspace.settings.day_first,
        batch_bytes=workspace.settings.batch_bytes,
        tomorrow=workspace.today + timedelta(days=1),
    )
    key = digest("without repeats", cleansed.parts)
    current = cache.once(key, Staged, lambda *_: _without_superseded(cache, cleansed.parts, raw))
    outcome = Staged(parts=current.parts, issues=cleansed.issues + current.issues)
    return cache.finish(Manifest, **made_from([raw], outcome))


def _check_false_utc(name: str, dates: pa.ChunkedArray) -> None:
    if pc.any(pc.match_substring_regex(dates, r":\d\d(\.\d+)? ?(UTC|Z|\+00(:?00)?)$")).as_py():
        raise DataError(
            f"{name}: it looks like BigQuery's copy, which marks Chicago's own times as UTC, so "
            "they would be moved by hours. Export DATETIME(date) and DATETIME(updated_on) "
            "instead. If the times really are UTC, rename unique_key to ID."
        )


def _without_superseded(cache: Cache, parts: list[Part], raw: RawManifest) -> Staged:
    superseded = _find_superseded(cache.stage.read_all(parts), raw)
    jobs, keys, start = {}, {}, 0
    for part in parts:
        marks = {name: marked[start : start + part.rows] for name, marked in superseded.items()}
        start += part.rows
        if any(marked.any() for marked in marks.values()):
            keys[part] = digest(part, [np.packbits(m).tobytes().hex() for m in marks.values()])
            jobs[keys[part]] = partial(_drop_superseded, part, marks)
    rewritten = dict(zip(keys, cache.compute(jobs, Staged, "Dropping repeats"), strict=True))
    return sum((rewritten.get(part, Staged(parts=[part])) for part in parts), Staged())


def _find_superseded(crimes: pa.Table, raw: RawManifest) -> dict[str, np.ndarray]:
    """For each column that can supersede a row, the rows that it does."""
    superseded = {"ID": repeated_ids(to_frame(crimes.select(["ID", "Updated On"])))}
    if crimes["ID"].null_count and len(raw.tables) > 1:
        names = pa.array([table.name for table in raw.tables])
        file_numbers = pc.index_in(crimes[SOURCE], names).to_numpy()
        cases = to_frame(crimes.select(["ID", "Case Number"]))
        superseded["Case Number"] = cases_given_elsewhere(cases, file_numbers)
    return superseded


def _drop_superseded(part: Part, marks: dict[str, np.ndarray], stage: Stage, key: str) -> Staged:
    crimes = stage.read(part)
    dropped = {name: to_frame(crimes.filter(marked)) for name, marked in marks.items()}
    issues = (
        entries(rows, name, rows[name], RULES[name], SUPERSEDED) for name, rows in dropped.items()
    )
    kept = to_frame(crimes.filter(~np.logical_or.reduce(list(marks.values()))))
    return stage_outcome(stage, key, CRIME, kept, all_entries(issues))
