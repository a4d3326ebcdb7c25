"""Runs a cleansing transform over raw parts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from crime_weather.lib.audit import ISSUES
from crime_weather.lib.cleaning.cleaner import Cleaned
from crime_weather.lib.cleaning.date_order import DateSurvey, settle_date_order
from crime_weather.lib.cleaning.misread import check_all_rejected, check_misread
from crime_weather.lib.frames import to_frame
from crime_weather.lib.schema import ROW, SOURCE, Schema, arrow_schema
from crime_weather.staging import Part, Stage, Staged, digest
from crime_weather.steps.cache import Cache, stage_issues, stage_rows
from crime_weather.steps.reading import RawManifest

# Takes the text and `day_first`, and `tomorrow` too if it has a rule about the future.
Transform = Callable[..., Cleaned]


class CleansedParts(Staged):
    filled: dict[str, dict[str, int]]


@dataclass(frozen=True)
class _Piece:
    part: Part
    source: str
    first_row: int
    day_first: bool
    latest: date


def cleanse(
    cache: Cache,
    raw: RawManifest,
    schema: Schema,
    transform: Transform,
    *,
    day_first: bool | None,
    batch_bytes: int,
    tomorrow: date | None = None,
) -> CleansedParts:
    """Stops if the rules throw out so much of a file that it must have been misread."""
    jobs = {}
    for pieces in _batches(raw, day_first, batch_bytes):
        options = {"tomorrow": tomorrow} if tomorrow else {}
        # Only a batch that reaches into the future depends on the date. A zone can add a day.
        horizon = tomorrow and min(tomorrow, max(p.latest for p in pieces) + timedelta(days=2))
        key = digest(list(schema.columns), pieces, horizon)
        jobs[key] = partial(_cleanse_batch, pieces, schema, partial(transform, **options))
    outcomes = cache.compute(jobs, CleansedParts, f"Cleaning {raw.rows:,} rows")

    filled: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for outcome in outcomes:
        for source, counts in outcome.filled.items():
            filled[source].update(counts)
    cleansed = CleansedParts(
        parts=[part for outcome in outcomes for part in outcome.parts],
        issues=[part for outcome in outcomes for part in outcome.issues],
        filled=dict(filled),
    )
    check_misread_files(cache.stage, raw, cleansed)
    return cleansed


def check_misread_files(stage: Stage, raw: RawManifest, cleansed: CleansedParts) -> None:
    if cleansed.issues:
        issues = to_frame(stage.read_all(cleansed.issues, arrow_schema(ISSUES)))
        check_misread(issues, {table.name: table.rows for table in raw.tables}, cleansed.filled)
        if not cleansed.parts:
            check_all_rejected(issues, (table.name for table in raw.tables))


def _batches(raw: RawManifest, setting: bool | None, batch_bytes: int) -> Iterator[list[_Piece]]:
    """Small files that read alike share a batch, since a batch has a fixed cost."""
    day_first = settle_date_order(
        {t.name: sum((survey for _, survey in t.batches), DateSurvey()) for t in raw.tables},
        {t.name: t.header for t in raw.tables},
        setting,
    )
    batch: list[_Piece] = []
    size, previous = 0, None
    for table in raw.tables:
        first_row, layout = 1, (table.header, day_first[table.name])
        for part, survey in table.batches:
            if batch and (layout != previous or size + part.size > batch_bytes):
                yield batch
                batch, size = [], 0
            batch.append(_Piece(part, table.name, first_row, day_first[table.name], survey.latest))
            first_row, size, previous = first_row + part.rows, size + part.size, layout
    yield batch


def _cleanse_batch(
    pieces: list[_Piece], schema: Schema, transform: Transform, stage: Stage, key: str
) -> CleansedParts:
    cleansed = transform(_text(stage, pieces, schema), pieces[0].day_first)
    return CleansedParts(
        parts=stage_rows(stage, key, cleansed.rows, schema),
        issues=stage_issues(stage, key, cleansed.issues),
        filled=cleansed.filled,
    )


def _text(stage: Stage, pieces: list[_Piece], schema: Schema) -> pd.DataFrame:
    text = pa.concat_tables(stage.read(piece.part) for piece in pieces)
    declared = {name.casefold(): name for name in schema.columns}
    text = text.rename_columns([declared.get(name.casefold(), name) for name in text.column_names])
    names = pa.array([piece.source for piece in pieces]).dictionary_encode()
    sources = names.take(np.repeat(np.arange(len(pieces)), [p.part.rows for p in pieces]))
    rows = np.concatenate([np.arange(p.part.rows, dtype=np.int64) + p.first_row for p in pieces])
    return to_frame(text.append_column(SOURCE, sources).append_column(ROW, pa.array(rows)))
