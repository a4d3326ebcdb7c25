"""Stages a source's files as text, each under its version."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa
from pydantic import BaseModel

from crime_weather.lib.cleaning.date_order import DateSurvey, survey_dates
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_array, to_frame
from crime_weather.lib.parallel import on_all_cores
from crime_weather.lib.progress import Progress, log
from crime_weather.lib.readers.containers import Reader, naming_faults
from crime_weather.lib.readers.records import BrokenRecord
from crime_weather.lib.schema import (
    DATE,
    TIMESTAMP,
    Schema,
    as_text,
    read_columns,
    table_traits,
    traits,
)
from crime_weather.lib.settings import variable
from crime_weather.lib.sources.listing import Source, SourceFile
from crime_weather.lib.validation import validated
from crime_weather.lib.wording import counted, some_of
from crime_weather.staging import Manifest, Part, Stage, Staged, digest
from crime_weather.steps.cache import Cache
from crime_weather.workspace import Workspace


class RawTable(BaseModel):
    """A file, an archive's member or a sheet."""

    name: str
    header: tuple[str, ...]
    columns: list[str]
    absent: list[str]
    ignored: list[str]
    batches: list[tuple[Part, DateSurvey]] = []

    @property
    def rows(self) -> int:
        return sum(part.rows for part, _ in self.batches)


class RawFile(Staged):
    tables: list[RawTable] = []
    skipped: list[str] = []


class RawManifest(Manifest, RawFile):
    files_parsed: int


@dataclass
class _InProgress:
    """A file whose batches are on their way through the cores."""

    source: SourceFile
    key: str
    raw: RawFile = field(default_factory=RawFile)


# What came of a batch: its part, or why reading must stop there.
Batch = tuple[Part, DateSurvey] | BrokenRecord
_VALID_LAYOUTS: set[tuple[str | None, pa.Schema]] = set()


def read_source(
    workspace: Workspace, asset: str, setting: str, schema: Schema, siblings: str = ""
) -> RawManifest:
    log.info(f"Source of {asset.removeprefix('raw_')}: {workspace.describe(setting)}")
    settings, source = workspace.settings, workspace.source(setting)
    store = Cache(workspace, asset)
    source.refresh()
    listing = workspace.listing(setting)
    keys = {file: digest(file, settings.encoding, settings.batch_bytes) for file in listing.files}
    known = {file: raw for file, key in keys.items() if (raw := store.recall(key, RawFile))}
    new = [_InProgress(file, key) for file, key in keys.items() if file not in known]
    reader = Reader(schema, settings.encoding, settings.batch_bytes)
    most_bytes = None if table_traits(schema).read_whole else workspace.most_bytes
    _parse(new, source, reader, store.stage, most_bytes)
    source.forget_all_but(listing)
    known |= {file.source: file.raw for file in new}

    files = [known[file] for file in listing.files]
    skipped = listing.skipped + [name for file in files for name in file.skipped]
    if not any(file.tables for file in files):
        if table_traits(schema).file_names:
            raise DataError(
                f"No file in {variable(setting)} is named like {schema.name}_1.csv. "
                f"It has {some_of(skipped)}."
            )
        raise DataError(f"{skipped[-1]}: no line of it names the columns. Is it the right file?")
    # The source's other kinds of file are no strays.
    skipped = [name for name in skipped if not (siblings and re.search(siblings, name))]
    if skipped:
        log.warning(f"Skipped, as not tables of data: {some_of(skipped, 20)}")
    return store.finish(
        RawManifest,
        version=digest(list(keys.values())),
        sources={setting: listing.files},
        rows_read=sum(file.rows for file in files),
        parts=[part for file in files for part in file.parts],
        tables=[table for file in files for table in file.tables],
        skipped=skipped,
        files_parsed=len(new),
    )


def _parse(
    files: list[_InProgress], source: Source, reader: Reader, stage: Stage, most_bytes: int | None
) -> None:
    """All files share one queue, so the cores are as busy with many small ones as with one."""
    owners: list[tuple[_InProgress, RawTable]] = []

    def tasks() -> Iterator[Callable[[], Batch]]:
        for file in files:
            with naming_faults(file.source.name), source.open(file.source) as stream:
                for table in reader.tables(file.source, stream):
                    if isinstance(table, str):
                        file.raw.skipped.append(table)
                        continue
                    header = table.header
                    raw = RawTable(
                        name=table.name,
                        header=header.cells,
                        columns=list(header.columns),
                        absent=header.absent,
                        ignored=header.ignored,
                    )
                    file.raw.tables.append(raw)
                    for read in table.batches:
                        name = f"{file.key}-{len(owners)}"
                        owners.append((file, raw))
                        yield partial(_stage_batch, read, reader.schema, stage, name)

    progress = Progress(f"Reading {counted(len(files), 'file')}")
    for number, batch in enumerate(on_all_cores(tasks())):
        file, table = owners[number]
        if isinstance(batch, BrokenRecord):
            where = f", row {table.rows + batch.row:,}" if batch.row else ""
            raise DataError(f"{table.name}{where}: {batch.cause}")
        if batch[0].rows:
            table.batches.append(batch)
            file.raw.parts.append(batch[0])
        progress.add(batch[0].rows)
        if most_bytes is not None and (most_bytes := most_bytes - batch[0].size) <= 0:
            for file in files:
                file.raw.tables = [table for table in file.raw.tables if table.rows]
            return
    for file in files:
        for table in file.raw.tables:
            if not table.rows:
                raise DataError(f"{table.name}: it has a header but no rows. Export it again.")
        stage.remember(file.key, file.raw)


def _stage_batch(read: Callable[[], pa.Table], schema: Schema, stage: Stage, name: str) -> Batch:
    try:
        records = read()
    except BrokenRecord as broken:
        return broken
    _validate_layout(schema, records.schema)
    dated = (n for n, c in read_columns(schema).items() if traits(c).type in (DATE, TIMESTAMP))
    survey = survey_dates(to_array(records[n]) for n in dated if n in records.column_names)
    return stage.write(name, records), survey


def _validate_layout(schema: Schema, layout: pa.Schema) -> None:
    """The text schema has no rule on values, so what holds for a layout holds for its batches."""
    if (schema.name, layout) not in _VALID_LAYOUTS:
        validated(to_frame(layout.empty_table()), as_text(schema))
        _VALID_LAYOUTS.add((schema.name, layout))
