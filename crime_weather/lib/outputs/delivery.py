"""Publish rows as files in a folder, under the same guards and record as a table."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from crime_weather.lib.dataset import Dataset
from crime_weather.lib.outputs.folders import Folder
from crime_weather.lib.outputs.formats import write_rows
from crime_weather.lib.parallel import on_all_cores
from crime_weather.lib.parts import Part, write_file
from crime_weather.lib.warehouse.transaction import Change, Transaction

SAMPLE_PREFIX = "sample-"


def write_files(dataset: Dataset, format: str, one_file: bool) -> list[Part]:
    """Stage the rows in their published format."""
    groups = [dataset.parts] if one_file else [[part] for part in dataset.parts]
    tasks = [partial(_write, group, list(dataset.schema.columns), format) for group in groups]
    return dataset.work_folder.run_cached(tasks, Part, "Writing files")


def _write(parts: Sequence[Part], columns: list[str], format: str, folder: Path) -> Part:
    batches = (part.read(columns, encoded=True) for part in parts)
    return write_file(folder, format, partial(write_rows, batches, format))


class Delivery(Change):
    """Replaces the folder's `stem-00001.parquet` and so on, and touches no other file."""

    def __init__(
        self, folder: Folder, stem: str, files: list[Part], transaction: Transaction
    ) -> None:
        self._folder, self._transaction = folder, transaction
        self.name = str(folder)
        self.rows_held = self.rows_written = sum(file.rows for file in files)
        prefix = SAMPLE_PREFIX if transaction.provenance.is_sample else ""
        self._new = {
            f"{prefix}{stem}-{number:05}{file.path.suffix}": file.path
            for number, file in enumerate(files, 1)
        }
        ours = re.compile(rf"\.?({SAMPLE_PREFIX})?{stem}-\d{{5}}\.(parquet|csv)(\.draft)?")
        self._old = {name for name in folder.names() if ours.fullmatch(name)}

    def check_safe_to_publish(self) -> None:
        if any(SAMPLE_PREFIX not in name for name in self._old):
            self._transaction.check_not_sample(self.name)
            previous = self._transaction.loads.latest(self.name)
            if previous and not previous.is_sample:
                self._transaction.check_records(self.name, previous)

    def prepare(self) -> None:
        list(on_all_cores(partial(self._folder.draft, *file) for file in self._new.items()))

    def apply(self) -> None:
        self._folder.replace(self._old.intersection(self._folder.names()), [*self._new])
