"""Publishes staged files to a folder, under the same guards and record as a table."""

import re
from datetime import date
from functools import partial
from pathlib import PurePosixPath

from crime_weather.lib.outputs.folders import Folder
from crime_weather.lib.parallel import on_all_cores
from crime_weather.lib.warehouse.transaction import Change, Transaction
from crime_weather.staging import Part, Stage

SAMPLE_PREFIX = "sample-"


class Delivery(Change):
    """Replaces the folder's `stem-00001.parquet` and so on, and touches no other file."""

    def __init__(
        self, folder: Folder, stem: str, stage: Stage, files: list[Part], transaction: Transaction
    ) -> None:
        self._folder, self._transaction = folder, transaction
        self.name = str(folder)
        self.rows_held = self.rows_written = sum(file.rows for file in files)
        prefix = SAMPLE_PREFIX if transaction.load.is_sample else ""
        self._new = {
            f"{prefix}{stem}-{number:05}{PurePosixPath(file.path).suffix}": stage.root / file.path
            for number, file in enumerate(files, 1)
        }
        ours = re.compile(rf"\.?({SAMPLE_PREFIX})?{stem}-\d{{5}}\.(parquet|csv)(\.draft)?")
        self._old = {name for name in folder.names() if ours.fullmatch(name)}

    def check_safe_to_publish(self) -> list[date]:
        if any(SAMPLE_PREFIX not in name for name in self._old):
            self._transaction.check_sample(self.name)
            previous = self._transaction.previous_load(self.name)
            if previous and not previous.is_sample:
                self._transaction.check_fewer_records(self.name, previous)
        return []

    def prepare(self) -> None:
        list(on_all_cores(partial(self._folder.draft, *file) for file in self._new.items()))

    def apply(self) -> None:
        for name in self._new:
            self._folder.commit(name)
        for name in self._old.intersection(self._folder.names()) - self._new.keys():
            self._folder.delete(name)
