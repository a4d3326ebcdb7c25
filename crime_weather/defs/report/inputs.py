"""Read what the daily table, the forecast and the report are made from, once for each version."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from crime_weather import BIGINT, TEXT, Warehouse
from crime_weather.defs.merged.schema import MERGED, MERGED_ISSUES
from crime_weather.defs.report import summaries
from crime_weather.defs.weather.schema import WEATHER, WEATHER_FORECAST
from crime_weather.lib.frames import to_table
from crime_weather.lib.hashing import row_hashes
from crime_weather.lib.parts import Part, write_part
from crime_weather.lib.schema import arrow_schema
from crime_weather.lib.versions import digest, library_version
from crime_weather.lib.warehouse.loads import counts_of

T = TypeVar("T")


@dataclass(frozen=True)
class Origin:
    """Where the merged rows came from, and what was left out on the way."""

    files: list[str]
    is_sample: bool
    # The steps from the rows read to the rows merged, each with its count.
    account: dict[str, int]
    # The `source`, `action`, `rule`, `column` and `rows` of each rule that fired, the most first.
    rules: list[dict[str, Any]]
    unmatched_days: list[date]


class Inputs:
    """The published tables. What is computed from them is kept until they or the code change."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse, self._folder = warehouse, warehouse.work_folder
        self.merged = warehouse.table(MERGED)

    @cached_property
    def weather(self) -> pd.DataFrame:
        """Return the weather of each day: observed, and after the last of those, forecast."""
        observed, forecast = (
            self._warehouse.table(schema).to_pandas(list(WEATHER.columns))
            for schema in (WEATHER, WEATHER_FORECAST)
        )
        ahead = forecast[forecast["datetime"] > observed["datetime"].max()]
        return pd.concat([observed, ahead]).sort_values("datetime", ignore_index=True)

    def day_counts(self) -> pd.DataFrame:
        """Return each day's crimes, arrests and domestic crimes."""
        return summaries.count_days(self._read, self.merged.table)

    def type_counts(self) -> pd.DataFrame:
        """Return each day's crimes, with a column for each type."""
        return summaries.count_types(self._read, self.merged.table)

    def summary(self) -> summaries.Summary:
        """Return all that the page shows of the merged rows."""
        ours = (field for field in arrow_schema(self.merged.schema) if field.name in MERGED.columns)
        return summaries.summarize(self._read, self.merged.table, pa.schema(ours))

    def origin(self) -> Origin:
        """Return the account of the merged table's last load."""
        provenance, issues = self.merged.provenance, self._warehouse.table(MERGED_ISSUES)
        entries, names = issues.table.c, ["source", "action", "rule", "column"]
        keys = [entries[name] for name in names]
        rules = issues.query(
            sa.select(*keys, sa.func.sum(entries.rows)).group_by(*keys),
            pa.schema(dict.fromkeys(names, TEXT) | {"rows": BIGINT}),
        ).sort_by([("rows", "descending"), *((name, "ascending") for name in names)])
        no_weather = sa.select(entries.value).where(entries.rule == "no_weather").distinct()
        unmatched = issues.query(no_weather, pa.schema({"day": TEXT}))["day"].to_pylist()
        return Origin(
            [file.name for files in provenance.files.values() for file in files],
            provenance.is_sample,
            self._account(),
            rules.to_pylist(),
            sorted(map(date.fromisoformat, unmatched)),
        )

    def once(self, kind: type[T], compute: Callable[[], T], *also: object) -> T:
        """Compute a record of this kind, unless it is kept for these tables and for `also`."""
        weather = int(row_hashes(to_table(self.weather)).to_numpy().sum())
        return self._kept(digest(kind.__name__, self._version, weather, also), kind, compute)

    def stage(self, rows: pd.DataFrame) -> Part:
        """Put rows into the work folder, for a record of `once`."""
        return write_part(self._folder.staging, to_table(rows))

    def _account(self) -> dict[str, int]:
        if not self.merged.last_load:
            return {"Merged": self.merged.rows}
        counts = counts_of(self.merged.last_load)
        rare = {
            "Filtered out": counts.filtered,
            "Kept from earlier loads": self.merged.rows - counts.published,
        }
        return {
            "Read": counts.read,
            "Rejected as unusable": counts.rejected,
            "Superseded by another row": counts.superseded,
            "Unmatched: no weather that day": counts.unmatched,
            **{label: rows for label, rows in rare.items() if rows > 0},
            "Merged": self.merged.rows,
        }

    def _read(self, query: summaries.Query, layout: pa.Schema) -> pa.Table:
        def run() -> Part:
            return write_part(self._folder.staging, self.merged.query(query, layout))

        return self._kept(digest(self._version, str(query), str(layout)), Part, run).read()

    def _kept(self, key: str, kind: type[T], compute: Callable[[], T]) -> T:
        return self._folder.recall(key, kind) or self._folder.remember(key, compute())

    @cached_property
    def _version(self) -> str:
        merged = self.merged
        return digest(_code_version(), str(merged.database), merged.version, merged.rows)


@cache
def _code_version() -> str:
    """Digest this folder's files, most of which are not imported until they are needed."""
    paths = sorted(path for path in Path(__file__).parent.iterdir() if path.is_file())
    return digest(library_version(), [path.read_bytes() for path in paths])
