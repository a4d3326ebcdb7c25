"""A source's files, known by their versions and headers, and parsed only on demand."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import date
from functools import cached_property, partial
from typing import Any

import dagster as dg
import pyarrow as pa

from crime_weather.lib.bad_files import without_bad_files
from crime_weather.lib.checks import COLUMNS_CHECK, FILES_CHECK, READABLE_CHECK, SCHEMA_CHECK
from crime_weather.lib.cleaning.cleaner import clean_by_schema
from crime_weather.lib.cleaning.files import FalseUtc, FileCleaning, TableFacts, Transform
from crime_weather.lib.cleaning.misread import check_readable
from crime_weather.lib.dataset import Dataset
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_frame
from crime_weather.lib.parts import Part
from crime_weather.lib.progress import log
from crime_weather.lib.readers.containers import Reader
from crime_weather.lib.readers.records import Block, BrokenRecord, TableHeader
from crime_weather.lib.retries import as_step_failure
from crime_weather.lib.row_counts import RowCounts
from crime_weather.lib.schema import TEXT, as_text, read_columns, table_traits, widened
from crime_weather.lib.sources.listing import Connector, SourceFile, is_part
from crime_weather.lib.versions import digest, function_version, module_version
from crime_weather.lib.wording import counted, some_of


@dataclass(frozen=True)
class CleanDataset(Dataset):
    """Rows straight from cleaning, with what was found in each file."""

    facts: Mapping[str, TableFacts] = field(default_factory=dict)
    headers: Sequence[TableHeader] = ()


@dataclass(frozen=True, kw_only=True)
class RawDataset(Dataset):
    """Its `schema` is the one that the files are read by. Its rows are their text."""

    connector: Connector
    reader: Reader
    headers: Mapping[SourceFile, Sequence[TableHeader]]
    # What is wrong with the files whose headers cannot be read.
    faults: Mapping[SourceFile, DataError]
    most_bytes: int | None = None

    @property
    def tables(self) -> list[TableHeader]:
        return [table for tables in self.headers.values() for table in tables]

    @cached_property
    def version(self) -> str:
        return digest(list(self.headers))

    @as_step_failure()
    def clean(
        self,
        transform: Transform = clean_by_schema,
        today: date | None = None,
        false_utc: FalseUtc | None = None,
        then: Callable[[CleanDataset], Dataset] | None = None,
        **options: Any,
    ) -> CleanDataset:
        """Parse the files and apply the rules. A file is cleaned once for each of its versions.

        The transform is called with a batch of text, the schema, `day_first` and the options. One
        with a rule about the future is given `today` too. `then` is for rules that need whole
        files, so that a file which breaks them is named or skipped like any other bad one.
        `false_utc` picks the files whose times are wrongly marked as UTC, and stay as written.
        """

        def attempt(files: list[SourceFile]) -> CleanDataset:
            raw = replace(self, headers={file: self.headers[file] for file in files})
            cleaned = raw._clean(transform, today, false_utc, options)
            found = check_readable(to_frame(cleaned.issues()), cleaned.facts, cleaned.rows)
            if then:
                cleaned = replace(cleaned, **_fields(then(cleaned)))
                found = check_readable(to_frame(cleaned.issues()), cleaned.facts, cleaned.rows)
            return replace(cleaned, checks={READABLE_CHECK.name: found})

        skip = self.work_folder.run.settings.skip_bad_files
        cleaned, faults = without_bad_files([*self.headers], self.faults, attempt, skip)
        finding = f"Skipped {counted(len(faults), 'bad file')}. {some_of(faults, 20)}"
        if faults:
            log.warning(finding)
        skipped = FILES_CHECK.result(
            not faults, finding if faults else "Every file was loaded.", bad_files=len(faults)
        )
        return replace(cleaned, checks={**cleaned.checks, FILES_CHECK.name: skipped})

    def _clean(
        self,
        transform: Transform,
        today: date | None,
        false_utc: FalseUtc | None,
        options: Mapping[str, Any],
    ) -> CleanDataset:
        schema = widened(self.schema, (name for table in self.tables for name in table.columns))
        code = function_version(transform), module_version(table_traits(schema).module)
        settings = self.reader.encoding, self.reader.batch_bytes, self.reader.mapping
        cleaning = FileCleaning(
            self.work_folder,
            schema,
            partial(transform, **options, **({"today": today} if today else {})),
            digest(code, settings, options, schema.name, _declaration(schema)),
            self.headers,
            self._blocks,
            today,
            self.most_bytes,
            false_utc,
        )
        groups = cleaning.run()
        facts = {name: table for group in groups for name, table in group.tables.items()}
        has_rows = {name for name, table in facts.items() if table.rows}
        for table in [] if self.most_bytes and facts else self.tables:
            if table.name not in has_rows and not (has_rows and is_part(table.name)):
                raise DataError(f"{table.name}: it has a header but no rows. Export it again.")

        read = RowCounts(sum(table.rows for table in facts.values()))
        shown = {**self.metadata, "files parsed": len(cleaning.files_parsed)}
        parts = [part for group in groups for part in group.parts]
        provenance = replace(
            self.provenance,
            counts={str(schema.name): read},
            tables={t.name: file.location for file, found in self.headers.items() for t in found},
            filled={str(schema.name): _filled(parts, list(read_columns(schema)))},
        )
        issues = [part for group in groups for part in group.issues]
        rows = Dataset(schema, self.work_folder, (), provenance, shown)
        rows = rows.with_parts(schema, parts, issues)
        return CleanDataset(**_fields(rows), facts=facts, headers=self.tables)

    def staged(self) -> Dataset:
        return self.clean()

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        for fault in self.faults.values():
            raise fault
        size = 0
        for name, block in (found for file in self.headers for found in self._blocks(file)):
            try:
                text = block.read()
            except BrokenRecord as broken:
                raise DataError(f"{name}: {broken.cause}") from None
            for lacking in set(columns or ()) - set(text.column_names):
                text = text.append_column(lacking, pa.nulls(len(text), TEXT))
            yield text if columns is None else text.select(columns)
            if self.most_bytes and (size := size + block.size) >= self.most_bytes:
                return

    def to_pandas(self, columns: Sequence[str] | None = None, origin: bool = False) -> Any:
        return to_frame(self.to_arrow(columns))

    def to_arrow(self, columns: Sequence[str] | None = None) -> pa.Table:
        found = (name for table in self.tables for name in table.columns)
        return super().to_arrow(columns or list(widened(as_text(self.schema), found).columns))

    def _blocks(self, file: SourceFile) -> Iterator[tuple[str, Block]]:
        with self.reader.naming_faults(file.name), self.connector.open(file) as stream:
            for table in self.reader.tables(file, stream):
                if not isinstance(table, str):
                    yield from ((table.name, block) for block in table.batches)

    def _describe(self) -> dict[str, Any]:
        return {}

    def _standard_checks(self) -> list[dg.AssetCheckResult]:
        tables, declared = self.tables, read_columns(self.schema)
        required = [name for name, column in declared.items() if not column.nullable]
        whole = sum(set(required).isdisjoint(table.absent) for table in tables)
        absent = [f"{t.name} has no {', '.join(t.absent)}" for t in tables if t.absent]
        return [
            SCHEMA_CHECK.result(
                whole == len(tables),
                f"{whole:,} of {counted(len(tables), 'header')} have {some_of(required)}.",
                headers_read=len(tables),
            ),
            COLUMNS_CHECK.result(
                not absent,
                some_of(absent, 3) or f"All {len(declared)} columns are in each file.",
                files_that_lack_columns=len(absent),
            ),
        ]


def _fields(dataset: Dataset) -> dict[str, Any]:
    return {each.name: getattr(dataset, each.name) for each in fields(Dataset)}


def _filled(parts: Sequence[Part], names: Sequence[str]) -> dict[str, int]:
    tables = [part.read(names, encoded=True) for part in parts]
    return {name: sum(len(rows) - rows[name].null_count for rows in tables) for name in names}


def _declaration(schema: Any) -> list[object]:
    """Describe the columns and rules, for a schema that was changed after it was declared."""
    rules = [*schema.checks, *(rule for c in schema.columns.values() for rule in c.checks)]
    return [
        [(name, column.nullable, column.metadata) for name, column in schema.columns.items()],
        [(rule.name, rule.description, rule.statistics) for rule in rules],
    ]
