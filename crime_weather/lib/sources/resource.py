"""Find a source's files and read their headers, as the `sources` resource."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.progress import log
from crime_weather.lib.provenance import Provenance
from crime_weather.lib.raw import RawDataset
from crime_weather.lib.readers.containers import Reader
from crime_weather.lib.readers.records import TableHeader
from crime_weather.lib.retries import as_step_failure
from crime_weather.lib.run_settings import RunSettings
from crime_weather.lib.schema import Schema, table_traits
from crime_weather.lib.settings import variable
from crime_weather.lib.sources.listing import Connector, EmptySource, Listing, SourceFile
from crime_weather.lib.sources.local import LocalConnector
from crime_weather.lib.sources.sample import is_made_up
from crime_weather.lib.sources.source import Source
from crime_weather.lib.versions import digest, module_version
from crime_weather.lib.warehouse.connection import Database
from crime_weather.lib.warehouse.loads import holds_real_data
from crime_weather.lib.wording import some_of
from crime_weather.lib.work_folder import WorkFolder


@dataclass
class Headers:
    """For each file of a source, by its digest: its tables, and the names of its strays."""

    tables: dict[str, list[TableHeader]] = field(default_factory=dict)
    strays: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class Sources:
    """Each source is listed once, so all steps of a run see the same files."""

    work_folder: WorkFolder
    # The sources of each flow. They fall back on their samples together or not at all.
    groups: Sequence[Sequence[Source]] = ()
    # Whether the run is of the kind that takes in flows which nobody has set up.
    is_broad: bool = False
    # A preview reads only so many bytes of a source, and keeps no copy of it.
    most_bytes: int | None = None
    # And it finds the sources by the real settings, not by those of its scratch folder.
    located_by: RunSettings | None = None

    def __post_init__(self) -> None:
        self.run = self.work_folder.run
        self._real = self.located_by or self.run
        self._connectors: dict[Source, Connector] = {}
        self._listings: dict[Source, Listing] = {}

    @as_step_failure()
    def read(self, source: Source, schema: Schema, siblings: str = "") -> RawDataset:
        """Return the source's files as they are now, to be read by this schema.

        `siblings` is a pattern for the names of other kinds of file that the source rightly holds.
        """
        log.info(f"Source of {source.subject}: {self.describe(source)}")
        connector, reader = self.connector(source), source.reader(self.run, schema)
        # Locked first, since a mirror and the downloads are in the work folder.
        _ = self.work_folder.staging
        if source not in self._listings:
            connector.refresh()
        listing = self.listing(source)
        headers, strays, faults = self._headers(source, reader)
        connector.forget_all_but(listing)
        skipped = listing.skipped + strays
        if listing.emptied:
            log.info(f"Nothing new: {listing.emptied}")
        elif not (faults or any(headers.values())):
            raise _nothing_to_read(source, schema, skipped)
        if skipped := [name for name in skipped if not (siblings and re.search(siblings, name))]:
            log.warning(f"Skipped, as not tables of data: {some_of(skipped, 20)}")

        tables = [table for found in headers.values() for table in found]
        is_sample = is_made_up(source, connector, [file for file in headers if headers[file]])
        # The mapping is for the user's own files, and may well stay set beside a feed.
        if connector.is_watchable and not is_sample:
            cells = (cell for table in tables for cell in table.cells)
            reader.mapping.check_found(cells, some_of(table.name for table in tables))
        shown = {
            "files": [table.name for table in tables],
            "skipped files": skipped,
            "unreadable files": [file.name for file in faults],
            "absent columns": [column for table in tables for column in table.absent],
            "ignored columns": [column for table in tables for column in table.ignored],
        }
        return RawDataset(
            schema,
            self.work_folder,
            provenance=Provenance(
                {source.name: listing.files},
                is_sample,
                unset=[source.name] if self.uses_sample(source) else [],
                emptied=listing.emptied,
            ),
            metadata={"source": self.describe(source)}
            | {
                label: some_of(dict.fromkeys(names), 100) for label, names in shown.items() if names
            },
            connector=connector,
            reader=reader,
            headers=headers,
            faults=faults,
            most_bytes=None if table_traits(schema).read_whole else self.most_bytes,
        )

    @as_step_failure()
    def should_load(self, source: Source) -> bool:
        """Tell whether to go on with a flow. **Materialize all** passes over one with no source,
        unless its sample would have the default database to itself.
        """
        if not self.is_broad or self.is_set(source):
            return True
        everything = (each for group in self.groups for each in group)
        is_alone = self.database.is_default and not any(map(self.is_set, everything))
        if source.sample and is_alone and not holds_real_data(self.database):
            return True
        log.warning(f"Skipped, since {variable(source.name)} is not set.")
        return False

    def is_set(self, source: Source) -> bool:
        """Tell whether any source of its flow is named, or is there under its default name."""
        group = next((group for group in self.groups if source in group), [source])
        return any(each.is_set(self._real, lambda: self.database) for each in group)

    def uses_sample(self, source: Source) -> bool:
        return bool(source.sample) and not self.is_set(source)

    def named(self, name: str) -> Source | None:
        return next((s for group in self.groups for s in group if s.name == name), None)

    def describe(self, source: Source) -> str:
        sample = " (the made-up sample)" if self.uses_sample(source) else ""
        return f"{self.connector(source)}{sample}"

    def connector(self, source: Source) -> Connector:
        if source not in self._connectors:
            connector = (
                LocalConnector(str(source.sample))
                if self.uses_sample(source)
                else source.connect(self._real, lambda: self.database)
            )
            self._connectors[source] = connector.without_copies() if self.most_bytes else connector
        return self._connectors[source]

    def listing(self, source: Source) -> Listing:
        if source not in self._listings:
            connector = self.connector(source)
            try:
                self._listings[source] = connector.list()
            except OSError as error:
                raise DataError(f"{variable(source.name)} cannot be listed: {error}") from None
            except DataError as error:
                error.reworded(f"{error} ({variable(source.name)})")
                if not (isinstance(error, EmptySource) and source.may_be_empty):
                    raise
                self._listings[source] = Listing([], [], emptied=str(error))
        return self._listings[source]

    @cached_property
    def database(self) -> Database:
        return Database(self._real.settings)

    def _headers(
        self, source: Source, reader: Reader
    ) -> tuple[dict[SourceFile, list[TableHeader]], list[str], dict[SourceFile, DataError]]:
        """Return each file's tables, the strays, and what is wrong with the files that fail."""
        code = module_version(table_traits(reader.schema).module)
        key = digest(code, source.name, reader.schema.name, reader.encoding, reader.mapping)
        known, found = self.work_folder.recall(key, Headers) or Headers(), Headers()
        files, faults = {digest(file): file for file in self.listing(source).files}, {}
        for name, file in files.items():
            try:
                if name not in known.tables:
                    known.tables[name], known.strays[name] = self.read_headers(source, file, reader)
                found.tables[name], found.strays[name] = known.tables[name], known.strays[name]
            except DataError as error:
                # Among other files it is reported with their faults, which only cleaning finds.
                if len(files) == 1 or isinstance(error, TransientError):
                    raise
                faults[file] = error
        self.work_folder.remember(key, found)
        strays = [stray for names in found.strays.values() for stray in names]
        return {file: found.tables.get(name, []) for name, file in files.items()}, strays, faults

    def read_headers(
        self, source: Source, file: SourceFile, reader: Reader
    ) -> tuple[list[TableHeader], list[str]]:
        """Return the headers of a file's tables, and the names of its strays."""
        with reader.naming_faults(file.name), self.connector(source).open(file) as stream:
            found = [t if isinstance(t, str) else t.summary for t in reader.tables(file, stream)]
        return [t for t in found if not isinstance(t, str)], [
            t for t in found if isinstance(t, str)
        ]


def _nothing_to_read(source: Source, schema: Schema, skipped: list[str]) -> DataError:
    if table_traits(schema).file_names:
        return DataError(
            f"No file in {variable(source.name)} is named like {schema.name}_1.csv. "
            f"It has {some_of(skipped)}."
        )
    return DataError(f"{skipped[-1]}: no line of it names the columns. Is it the right file?")
