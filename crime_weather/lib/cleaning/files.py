"""Parse, clean and stage a source's files in one pass, and only those that are new."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from crime_weather.lib.audit import ISSUES
from crime_weather.lib.cleaning.cleaner import Cleaned
from crime_weather.lib.cleaning.date_order import DateSurvey, settle_date_order
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_frame
from crime_weather.lib.parts import Part, stage_rows
from crime_weather.lib.progress import Progress
from crime_weather.lib.readers.records import Block, BrokenRecord, TableHeader
from crime_weather.lib.schema import ROW, SOURCE, Schema, with_traits
from crime_weather.lib.sources.listing import SourceFile
from crime_weather.lib.versions import digest
from crime_weather.lib.work_folder import WorkFolder

# Takes the text, the schema and `day_first`.
Transform = Callable[..., Cleaned]
# Takes each table's surveys by column, and its header. Names those whose marks of UTC are false.
FalseUtc = Callable[[Mapping[str, Mapping[str, DateSurvey]], Mapping[str, TableHeader]], set[str]]


class DateStyle(NamedTuple):
    """How a table's dates are read, where their spelling alone does not say."""

    day_first: bool
    trusts_utc: bool = True


@dataclass
class TableFacts:
    """What cleaning found in a file, an archive's member or a sheet."""

    style: DateStyle
    rows: int = 0
    # For each column: how many values were not blank, and what its dates show.
    filled: dict[str, int] = field(default_factory=dict)
    surveys: dict[str, DateSurvey] = field(default_factory=dict)
    ends_in: str | None = None

    def add(self, other: "TableFacts") -> None:
        self.rows, self.ends_in = self.rows + other.rows, other.ends_in
        self.filled = {n: self.filled.get(n, 0) + count for n, count in other.filled.items()}
        self.surveys = {
            name: self.surveys.get(name, DateSurvey()) + survey
            for name, survey in other.surveys.items()
        } or self.surveys


@dataclass
class CleanedFiles:
    """Files that are cached together: a large one, or small ones that share their batches."""

    parts: list[Part] = field(default_factory=list)
    issues: list[Part] = field(default_factory=list)
    tables: dict[str, TableFacts] = field(default_factory=dict)
    # The day on which they were cleaned, if a rule asks whether a date lies in the future.
    today: date | None = None

    def holds_on(self, today: date | None) -> bool:
        """Tell whether the rules would do the same on that day. A zone can add a day to a date."""
        if self.today is None or today is None or self.today == today:
            return True
        surveys = [survey for table in self.tables.values() for survey in table.surveys.values()]
        return all(survey.latest < min(today, self.today) - timedelta(1) for survey in surveys)


class _Piece(NamedTuple):
    table: str
    block: Block


@dataclass
class FileCleaning:
    """One source's pass from files to parts."""

    work_folder: WorkFolder
    schema: Schema
    transform: Transform
    # What the rows depend on, besides the files and the style of their dates.
    version: str
    headers: Mapping[SourceFile, Sequence[TableHeader]]
    read_blocks: Callable[[SourceFile], Iterator[tuple[str, Block]]]
    today: date | None
    # A preview stops after so many bytes.
    most_bytes: int | None
    false_utc: FalseUtc | None = None
    files_parsed: set[SourceFile] = field(default_factory=set)

    def run(self) -> list[CleanedFiles]:
        """Clean with a guess at how dates are meant, and again where they prove it wrong."""
        setting = self.work_folder.run.settings.day_first
        groups = {digest(self.version, files): files for files in self._groups()}
        headers = {table.name: table for tables in self.headers.values() for table in tables}
        known = {
            key: cleaned
            for key in groups
            if (cleaned := self.work_folder.recall(key, CleanedFiles))
            and cleaned.holds_on(self.today)
        }
        missing = {key: files for key, files in groups.items() if key not in known}
        known |= self._clean(missing, dict.fromkeys(headers, DateStyle(bool(setting))))

        surveys = {name: t.surveys for each in known.values() for name, t in each.tables.items()}
        day_first = settle_date_order(surveys, headers, setting)
        local = self.false_utc(surveys, headers) if self.false_utc else set()
        styles = {
            name: DateStyle(day_first.get(name, False), name not in local) for name in headers
        }
        misread = {
            key: groups[key]
            for key, cleaned in known.items()
            if any(t.style != styles[name] for name, t in cleaned.tables.items())
        }
        known |= self._clean(misread, styles)
        return [known[key] for key in groups if key in known]

    def _groups(self) -> Iterator[list[SourceFile]]:
        group: list[SourceFile] = []
        size = 0
        for file in (file for file, tables in self.headers.items() if tables):
            if group and size + file.size > self.work_folder.run.settings.batch_bytes:
                yield group
                group, size = [], 0
            group.append(file)
            size += file.size
        if group:
            yield group

    def _clean(
        self, groups: Mapping[str, list[SourceFile]], styles: Mapping[str, DateStyle]
    ) -> dict[str, CleanedFiles]:
        """Run all groups through one queue, so that the cores are as busy with many as with one."""
        owners: list[str] = []
        done: dict[str, CleanedFiles] = {}

        def tasks() -> Iterator[Callable[[], CleanedFiles | tuple[str, BrokenRecord]]]:
            size = 0
            for key, files in groups.items():
                self.files_parsed.update(files)
                for pieces in self._batches(files, styles):
                    owners.append(key)
                    style, folder = styles[pieces[0].table], self.work_folder.staging
                    yield partial(_clean_batch, pieces, self.transform, self.schema, style, folder)
                    size += sum(piece.block.size for piece in pieces)
                    if self.most_bytes and size >= self.most_bytes:
                        return

        progress = Progress("Reading and cleaning")
        for number, batch in enumerate(self.work_folder.run_all(tasks())):
            if number and owners[number - 1] != owners[number]:
                self._finish(owners[number - 1], done)
            group = done.setdefault(owners[number], CleanedFiles(today=self.today))
            if isinstance(batch, tuple):
                name, broken = batch
                before = group.tables[name].rows if name in group.tables else 0
                where = f", row {before + broken.row:,}" if broken.row else ""
                raise DataError(f"{name}{where}: {broken.cause}")
            _append(group, batch)
            progress.add(sum(table.rows for table in batch.tables.values()))
        if owners:
            self._finish(owners[-1], done)
        # What follows looks at whole columns, and has a use for the batches' memory.
        pa.default_memory_pool().release_unused()
        return done

    def _finish(self, key: str, done: Mapping[str, CleanedFiles]) -> None:
        if not self.most_bytes:
            self.work_folder.remember(key, done[key])

    def _batches(
        self, files: list[SourceFile], styles: Mapping[str, DateStyle]
    ) -> Iterator[list[_Piece]]:
        """Let small tables that read alike share a batch, since a batch has a fixed cost."""
        most = self.work_folder.run.settings.batch_bytes
        batch: list[_Piece] = []
        size, previous, layout = 0, "", None
        for file in files:
            layouts = {table.name: (table.cells, table.columns) for table in self.headers[file]}
            for table, block in self.read_blocks(file):
                # A table's later blocks go alone, so that one offset numbers all rows of a part.
                own = (layouts[table], styles[table]) if table != previous else None
                if batch and (own is None or own != layout or size + block.size > most):
                    yield batch
                    batch, size = [], 0
                batch.append(_Piece(table, block))
                size, previous, layout = size + block.size, table, own
                if own is None or size > most / 2:
                    yield batch
                    batch, size = [], 0
        if batch:
            yield batch


def _append(group: CleanedFiles, batch: CleanedFiles) -> None:
    first = next(iter(batch.tables))
    offset = group.tables[first].rows if first in group.tables else 0
    group.parts += [replace(part, row_offset=offset) for part in batch.parts]
    group.issues += [replace(part, row_offset=offset) for part in batch.issues]
    for name, facts in batch.tables.items():
        if facts.rows or name not in group.tables:
            group.tables.setdefault(name, TableFacts(facts.style)).add(facts)


def _clean_batch(
    pieces: list[_Piece], transform: Transform, schema: Schema, style: DateStyle, folder: Path
) -> CleanedFiles | tuple[str, BrokenRecord]:
    records = []
    for piece in pieces:
        try:
            records.append(piece.block.read())
        except BrokenRecord as broken:
            return piece.table, broken
    sizes = Counter({piece.table: len(rows) for piece, rows in zip(pieces, records, strict=True)})
    if not sizes.total():
        return CleanedFiles(tables={name: TableFacts(style) for name in sizes})
    text = pa.concat_tables(records)
    del records
    declared = {name.casefold(): name for name in schema.columns}
    text = text.rename_columns([declared.get(name.casefold(), name) for name in text.column_names])
    codes = np.repeat(np.arange(len(sizes), dtype=np.int32), list(sizes.values()))
    rows = np.concatenate([np.arange(1, size + 1, dtype=np.int64) for size in sizes.values()])
    text = text.append_column(SOURCE, pa.DictionaryArray.from_arrays(codes, list(sizes)))
    given = to_frame(text.append_column(ROW, pa.array(rows)))
    cleaned = transform(given, with_traits(schema, trusts_utc=style.trusts_utc), style.day_first)
    return CleanedFiles(
        stage_rows(folder, cleaned.rows, schema),
        stage_rows(folder, cleaned.issues, ISSUES),
        {
            name: TableFacts(
                style,
                sizes[name],
                cleaned.filled.get(name, {}),
                cleaned.surveys.get(name, {}),
                block.ends_in,
            )
            for name, block in pieces
        },
    )
