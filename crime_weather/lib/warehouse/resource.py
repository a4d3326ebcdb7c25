"""The `warehouse` resource, which publishes datasets and opens published tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

import sqlalchemy as sa

from crime_weather.lib.arrays import repeats_in
from crime_weather.lib.audit import issues_table
from crime_weather.lib.checks import SCHEMA_CHECK, SHRINK_CHECK
from crime_weather.lib.dataset import Dataset
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_frame
from crime_weather.lib.hashing import row_hashes
from crime_weather.lib.outputs.delivery import Delivery, write_files
from crime_weather.lib.outputs.folders import open_folder
from crime_weather.lib.progress import log
from crime_weather.lib.provenance import Provenance
from crime_weather.lib.retries import as_step_failure
from crime_weather.lib.schema import Schema, table_traits
from crime_weather.lib.settings import variable
from crime_weather.lib.warehouse.connection import Database
from crime_weather.lib.warehouse.published import PublishedDataset, open_table
from crime_weather.lib.warehouse.transaction import Change, Transaction
from crime_weather.lib.warehouse.writes import Guard, TableWrite, write_frame
from crime_weather.lib.wording import date_ranges
from crime_weather.lib.work_folder import WorkFolder

T = TypeVar("T")
D = TypeVar("D", bound=Dataset)


@dataclass
class Warehouse:
    work_folder: WorkFolder
    # A preview's database and files are thrown away with its work folder.
    is_scratch: bool = False

    @cached_property
    def database(self) -> Database:
        return Database(self.work_folder.run.settings)

    @as_step_failure()
    def table(self, schema: Schema) -> PublishedDataset:
        """Return a published table. Its rows are read when they are asked for."""
        return open_table(self.database, self.work_folder, schema)

    @as_step_failure()
    def transact(self, work: Callable[[], T]) -> T:
        """Do the work's reads and loads in one transaction, which no other run can come between."""
        _ = self.work_folder.staging
        return self.database.transact(lambda _: work())

    def publish(
        self,
        dataset: Dataset,
        *,
        by_day: str | None = None,
        guard: Guard = "rows",
        writer: Callable[[Transaction], Change] | None = None,
    ) -> Dataset:
        """Make the dataset's table hold its rows, in one transaction with its issues.

        Only what has changed is written: the whole table, or with `by_day` the days in that
        column. `guard` says what may not be lost: the table's `rows`, the `records` that it sums
        up, its inputs' `values`, or `nothing`. A `writer` changes the table in some other way.
        """
        dataset = dataset.staged()
        _check_key(dataset)
        main = writer or partial(TableWrite, dataset.schema, dataset.parts, by_day, guard)

        def changes(transaction: Transaction) -> list[Change]:
            return [main(transaction), *_issues_write(dataset, transaction)]

        change, _ = self._run(dataset.provenance, changes)
        return self._described(dataset, change)

    def load(
        self, schema: Schema, provenance: Provenance, writer: Callable[[Transaction], Change]
    ) -> PublishedDataset:
        """Change a table whose rows only the writer knows, and return the table."""

        def work() -> PublishedDataset:
            change, found = self._run(provenance, lambda transaction: [writer(transaction)])
            table = open_table(self.database, self.work_folder, schema, change)
            return self._described(replace(table, provenance=found), change)

        self._check_sample(provenance)
        return self.transact(work)

    def publish_files(
        self, dataset: Dataset, name: str, folder: str | None, format: str, one_file: bool = False
    ) -> Dataset:
        """Write the rows as `name-00001.parquet` and so on, by default in the work folder."""
        if self.is_scratch:
            return dataset
        target = open_folder(folder or str(self.work_folder.path / name), self.database.settings)
        files = write_files(dataset, format, one_file)
        dataset = dataset.with_parts(dataset.schema, dataset.parts, used=sum(f.rows for f in files))
        published = self.publish(dataset, writer=partial(Delivery, target, name, files))
        return published.with_metadata({"folder": str(target)})

    @as_step_failure()
    def _run(
        self, provenance: Provenance, changes: Callable[[Transaction], Sequence[Change]]
    ) -> tuple[Change, Provenance]:
        """Make all the changes or none, once the rows add up. The first is the main one."""
        for counts in provenance.counts.values():
            counts.assert_balanced()
        self._check_sample(provenance)

        def attempt(connection: sa.Connection) -> tuple[Change, Provenance]:
            backend = self.database.backend
            transaction = Transaction(connection, backend, self.work_folder, provenance)
            main, *others = changes(transaction)
            log.info(f"Target: {main.name} ({self.database})")
            transaction.run(main, *others)
            return main, transaction.provenance

        _ = self.work_folder.staging
        return self.database.transact(attempt)

    def _check_sample(self, provenance: Provenance) -> None:
        if provenance.unset and not (self.database.is_default or self.is_scratch):
            raise DataError(
                "No source is set, and the made-up sample goes only to the default DuckDB file, "
                f"not to {self.database}. Set {' and '.join(map(variable, provenance.unset))}."
            )

    def _described(self, dataset: D, change: Change) -> D:
        """Add what an asset's page shows of a load."""
        lost = f"Days no longer in the table: {date_ranges(change.lost_days)}"
        shrink = SHRINK_CHECK.result(
            not change.lost_days,
            lost if change.lost_days else "No day was lost.",
            days_lost=len(change.lost_days),
        )
        shown = {
            "dagster/row_count": change.rows_held,
            "dagster/table_name": change.name,
            "database": str(self.database),
            "rows written": change.rows_written,
            **change.metadata,
        }
        checks = {**dataset.checks, SHRINK_CHECK.name: shrink}
        return replace(dataset, checks=checks, metadata={**dataset.metadata, **shown})


def _issues_write(dataset: Dataset, transaction: Transaction) -> list[Change]:
    """Return the change that lists a dataset's issues, unless its table has no such list."""
    name = table_traits(dataset.schema).issues_table
    if name is None:
        return []
    schema = issues_table(name or f"{dataset.schema.name}Issues")
    return [write_frame(schema, to_frame(dataset.issues()), transaction)]


def _check_key(dataset: Dataset) -> None:
    """Pandera sees one batch at a time, so it cannot tell that a key comes again in another."""
    if (key := dataset.schema.unique) and len(dataset.parts) > 1:
        hashes = (row_hashes(rows).to_numpy() for rows in dataset.batches(key))
        if repeats := len(repeats_in(*hashes)):
            message = f"{repeats:,} rows of {dataset.schema.name} repeat its key, {', '.join(key)}."
            raise DataError(message, SCHEMA_CHECK)
