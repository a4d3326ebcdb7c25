"""Keep a feed's rows as the publisher spelled them, in a Parquet file for each month.

Files never change; a changed month is a new file. Work goes on under a draft of the index, which
a later run can take up, and which replaces the index only when it is complete.
"""

import hashlib
from collections.abc import Callable, Collection, Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from crime_weather.lib.errors import DataError
from crime_weather.lib.files import write_atomically
from crime_weather.lib.schema import DATE

FORMAT_VERSION = 1


class Tally(NamedTuple):
    """Enough about a day's rows to tell whether the publisher still has the same ones."""

    rows: int
    id_sum: int = 0
    updated: str = ""


class Month(BaseModel):
    file: str
    size: int
    days: dict[date, Tally]


class Index(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True)

    format_version: int = FORMAT_VERSION
    columns: list[str]
    # What the publisher was asked to measure in.
    unit: str | None = Field(None, alias="temp_unit")
    months: dict[str, Month] = {}
    # The first and last day that the latest fetch brought up to date. Others may have aged.
    current: tuple[date, date] = (date.max, date.min)

    @property
    def days(self) -> dict[date, Tally]:
        return {day: tally for month in self.months.values() for day, tally in month.days.items()}


def days_of(rows: pa.Table, column: str) -> pa.ChunkedArray:
    return pc.utf8_slice_codeunits(rows[column], 0, 10).cast(DATE)


def as_parquet(rows: pa.Table) -> bytes:
    content = pa.BufferOutputStream()
    pyarrow.parquet.write_table(rows, content, compression="zstd")
    return content.getvalue().to_pybytes()


class Mirror:
    def __init__(
        self, folder: Path, columns: Sequence[str], day_column: str, unit: str | None
    ) -> None:
        self.folder, self._day_column = folder, day_column
        empty = Index(columns=list(columns), temp_unit=unit)
        self.committed = self._load("index.json", empty)
        self.draft = self._load("draft.json", self.committed)

    def read(self, month: Month) -> pa.Table:
        return pyarrow.parquet.ParquetFile(self.folder / month.file).read()

    def put(
        self,
        rows: pa.Table,
        key: str,
        tally: Callable[[pa.Table], dict[date, Tally]],
        instead_of: Collection[date] = (),
    ) -> None:
        """Add rows to the draft, in place of those with the same key or on the days given."""
        month_of_row = pc.utf8_slice_codeunits(rows[self._day_column], 0, 7)
        for name in {*month_of_row.unique().to_pylist(), *(f"{day:%Y-%m}" for day in instead_of)}:
            new = rows.filter(pc.equal(month_of_row, name))
            if month := self.draft.months.pop(name, None):
                old = self.read(month)
                on_those_days = pc.is_in(days_of(old, self._day_column), pa.array(instead_of, DATE))
                replaced = pc.or_(on_those_days, pc.is_in(old[key], new[key].combine_chunks()))
                new = pa.concat_tables([old.filter(pc.invert(replaced)), new])
            if len(new):
                content = as_parquet(new.sort_by(key).combine_chunks())
                file = f"{name}-{hashlib.sha256(content).hexdigest()[:16]}.parquet"
                write_atomically(self.folder / file, content)
                self.draft.months[name] = Month(file=file, size=len(content), days=tally(new))
        write_atomically(self.folder / "draft.json", self.draft.model_dump_json())

    def commit(self, first: date, last: date) -> None:
        self.draft.current = first, last
        write_atomically(self.folder / "index.json", self.draft.model_dump_json())
        (self.folder / "draft.json").unlink(missing_ok=True)
        self.committed = self.draft.model_copy(deep=True)
        listed = {month.file for month in self.committed.months.values()}
        for path in self.folder.glob("*.parquet"):
            if path.name not in listed:
                path.unlink()

    def _load(self, name: str, otherwise: Index) -> Index:
        try:
            index = Index.model_validate_json((self.folder / name).read_bytes())
        except FileNotFoundError:
            return otherwise.model_copy(deep=True)
        except ValidationError:
            raise DataError(f"{self.folder / name} is damaged. Delete it to fetch anew.") from None
        if index.format_version > FORMAT_VERSION:
            raise DataError(
                f"A newer release of crime-weather wrote {self.folder}. Upgrade this one."
            )
        # Rows that lack a newly wanted column, or whose file is lost, are fetched again.
        if (index.columns, index.unit) != (otherwise.columns, otherwise.unit):
            return otherwise.model_copy(deep=True)
        sizes = {path.name: path.stat().st_size for path in self.folder.glob("*.parquet")}
        index.months = {n: m for n, m in index.months.items() if sizes.get(m.file) == m.size}
        return index
