"""The one thing that flows between assets: rows in batches, and the account of how they came."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from pathlib import Path
from typing import Any

import dagster as dg
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.lib import metadata
from crime_weather.lib.audit import FILTERED, ISSUES
from crime_weather.lib.checks import SCHEMA_CHECK, AssetCheck
from crime_weather.lib.cleaning.issues import all_entries, counted_entries, tally
from crime_weather.lib.cleaning.rules import apply_rules, apply_transform
from crime_weather.lib.frames import to_frame, to_mask, to_series, to_table
from crime_weather.lib.parts import Part, read_parts, stage_rows, write_part
from crime_weather.lib.provenance import Provenance
from crime_weather.lib.retries import as_step_failure
from crime_weather.lib.row_counts import RowCounts
from crime_weather.lib.schema import BIGINT, HASH, ORIGIN, ROW, SOURCE, TEXT, Schema, arrow_schema
from crime_weather.lib.versions import digest
from crime_weather.lib.work_folder import WorkFolder


@dataclass(frozen=True)
class Dataset:
    """Rows that stay on disk until they are asked for. Each method returns a new dataset."""

    schema: Schema
    work_folder: WorkFolder
    parts: Sequence[Part] = ()
    provenance: Provenance = field(default_factory=Provenance)
    # What this asset has found so far, for its page in the UI.
    metadata: Mapping[str, Any] = field(default_factory=dict)
    checks: Mapping[str, dg.AssetCheckResult] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)

    @property
    def counts(self) -> RowCounts:
        return self.provenance.own_counts

    @cached_property
    def version(self) -> str:
        """A digest of the rows' values, whatever their order, batches or files."""
        total = sum(pc.sum(part.read([HASH])[0], min_count=0).as_py() for part in self.parts)
        return digest(str(arrow_schema(self.schema)), self.rows, total % 2**64)

    def staged(self) -> "Dataset":
        """Return the same rows as parts in the work folder."""
        return self

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """Yield the rows a part at a time, by default with the file and row that each came from."""
        names = [*self.schema.columns, *ORIGIN] if columns is None else columns
        return (part.read(names) for part in self.staged().parts)

    def to_arrow(self, columns: Sequence[str] | None = None) -> pa.Table:
        names = list(self.schema.columns if columns is None else columns)
        if tables := list(self.batches(names)):
            return pa.concat_tables(tables)
        layout = arrow_schema(self.schema).append(pa.field(SOURCE, TEXT))
        layout = layout.append(pa.field(ROW, BIGINT))
        return layout.empty_table().select([name for name in names if name in layout.names])

    def to_pandas(self, columns: Sequence[str] | None = None, origin: bool = False) -> pd.DataFrame:
        """Return all rows in one frame, with `origin` also the file and row that each came from."""
        return to_frame(self.to_arrow([*(columns or self.schema.columns), *(ORIGIN * origin)]))

    def issues(self) -> pa.Table:
        """Return what the rules did on the way to these rows."""
        return read_parts(self.provenance.issues, arrow_schema(ISSUES))

    def map_batches(
        self, transform: Callable[..., pd.DataFrame], schema: Schema, **options: Any
    ) -> "Dataset":
        """Turn each batch into rows of `schema`, to which that schema's rules apply.

        Rows that the transform leaves out, as an inner join does, are counted as unmatched. An
        option that is a dataset reaches it as a frame, and its files join this one's.
        """
        lookups = {name: given for name, given in options.items() if isinstance(given, Dataset)}
        options |= {name: lookup.to_pandas() for name, lookup in lookups.items()}
        work = partial(apply_transform, partial(transform, **options), transform.__name__, schema)
        return self._map(work, schema).with_inputs(*lookups.values())

    def filter(self, keep: Callable[[pd.DataFrame], pd.Series], rule: str) -> "Dataset":
        """Keep the rows for which `keep` is true. The others are counted as filtered by `rule`."""
        staged, dropped, issues = self.staged(), [np.empty(0, bool)], []
        for rows in map(to_frame, staged.batches()):
            dropped.append(~to_mask(to_series(pa.array(keep(rows)))))
            origin = rows[[SOURCE]] if SOURCE in rows else rows[[]].assign(_source=self.schema.name)
            issues.append(counted_entries(origin[dropped[-1]], None, rule, FILTERED))
        return staged.without(np.concatenate(dropped), all_entries(issues))

    @as_step_failure()
    def without(self, dropped: np.ndarray, issues: pd.DataFrame) -> "Dataset":
        """Leave out the marked rows, for which `issues` accounts."""
        parts, logged = self.hiding(dropped).parts, self.stage_issues(issues)
        return self.with_parts(self.schema, parts, logged, action=self.counts.action)

    def hiding(self, dropped: np.ndarray) -> "Dataset":
        """Hide the marked rows, which stay in their parts and in the counts."""
        parts, start = [], 0
        for part in self.parts:
            marks, start = dropped[start : start + part.rows], start + part.rows
            parts.append(_masked(part, ~marks, self.work_folder.staging) if marks.any() else part)
        return replace(self, parts=parts)

    @as_step_failure()
    def with_rows(
        self,
        schema: Schema,
        rows: pd.DataFrame,
        issues: pd.DataFrame | None = None,
        *,
        used: int | None = None,
        action: str = "published",
    ) -> "Dataset":
        """Return rows that were computed from the whole of this dataset.

        For a summary, `used` is how many of this dataset's rows it stands for, and `action` the
        word for what became of them. `issues` accounts for the others.
        """
        rows, broken = apply_rules(rows, schema)
        parts = stage_rows(self.work_folder.staging, rows, schema)
        if used is not None:
            used -= int(broken["rows"][broken["action"] == "rejected"].sum())
        logged = self.stage_issues(all_entries([broken, *([] if issues is None else [issues])]))
        return self.with_parts(schema, parts, logged, used=used, action=action)

    def with_parts(
        self,
        schema: Schema,
        parts: Sequence[Part],
        issues: Sequence[Part] = (),
        *,
        used: int | None = None,
        action: str = "published",
    ) -> "Dataset":
        """Do as `with_rows` does, for rows and issues that are staged already."""
        old, logged = self.provenance, to_frame(tally(read_parts(issues, arrow_schema(ISSUES))))
        kept = sum(part.rows for part in parts) if used is None else used
        counts = old.counts | {next(iter(old.counts)): self.counts.after(logged, kept, action)}
        provenance = replace(old, counts=counts, issues=[*old.issues, *issues])
        return Dataset(schema, self.work_folder, parts, provenance, self.metadata, self.checks)

    def with_inputs(self, *others: "Dataset") -> "Dataset":
        """Add the files, counts and issues of datasets that were joined into this one."""
        joined = (dataset.provenance for dataset in others)
        return replace(self, provenance=reduce(Provenance.with_input, joined, self.provenance))

    def with_total_counts(self) -> "Dataset":
        """Show the counts of all inputs together, for a join whose sides matter alike."""
        each = [metadata.row_counts(counts) for counts in self.provenance.counts.values()]
        return self.with_metadata({name: sum(one[name] for one in each) for name in each[0]})

    def with_metadata(self, facts: Mapping[str, Any]) -> "Dataset":
        return replace(self, metadata={**self.metadata, **facts})

    def stage_issues(self, issues: pd.DataFrame) -> list[Part]:
        return [] if issues.empty else stage_rows(self.work_folder.staging, issues, ISSUES)

    def date_range(self, column: str) -> dict[str, str]:
        """Return the first and last day, as metadata."""
        span = pc.min_max(self.to_arrow([column])[0]).as_py()
        return {"date range": "{min} to {max}".format(**span)} if self.rows else {}

    def result(self, *checks: AssetCheck | dg.AssetCheckResult) -> dg.MaterializeResult[Any]:
        """Return what an asset gives Dagster: the rows, their version, metadata and checks.

        A check that is named without its result is one that was run on the way to these rows.
        """
        found = [self.checks[c.name] if isinstance(c, AssetCheck) else c for c in checks]
        sample = metadata.SAMPLE_NOTE if self.provenance.is_sample else {}
        return dg.MaterializeResult(
            value=self,
            data_version=dg.DataVersion(self.version),
            metadata={**sample, **self._describe(), **self.metadata},
            check_results=[*self._standard_checks(), *found],
        )

    def head(self, count: int) -> pa.Table:
        rows = []
        for batch in self.batches():
            rows.append(batch.slice(0, count))
            if (count := count - len(rows[-1])) <= 0:
                break
        return pa.concat_tables(rows, promote_options="default") if rows else pa.table({})

    def _describe(self) -> dict[str, Any]:
        facts: dict[str, Any] = {
            "dagster/row_count": self.rows,
            "dagster/column_schema": metadata.column_schema(self.schema),
            **metadata.row_counts(self.counts),
        }
        if self.provenance.issues:
            facts["counts by rule"] = metadata.as_table(tally(self.issues()))
        if self.rows:
            facts["preview"] = metadata.preview(self.head(metadata.PREVIEW_ROWS))
        return facts

    def _standard_checks(self) -> list[dg.AssetCheckResult]:
        passed = sum(part.rows for part in self.parts if part.validated_as == self.schema.name)
        validated = metadata.schema_result(self.schema, passed, self.rows)
        return [
            self.checks.get(SCHEMA_CHECK.name, validated),
            metadata.row_counts_result(self.provenance.counts),
        ]

    @as_step_failure()
    def _map(
        self, work: Callable[[pd.DataFrame], tuple[pd.DataFrame, pd.DataFrame]], schema: Schema
    ) -> "Dataset":
        staged, folder = self.staged(), self.work_folder
        tasks = (partial(_map_part, work, part, schema, folder.staging) for part in staged.parts)
        done = list(folder.run_all(tasks))
        parts, issues = ([part for each in done for part in each[side]] for side in (0, 1))
        return staged.with_parts(schema, parts, issues)


def _map_part(
    work: Callable[[pd.DataFrame], tuple[pd.DataFrame, pd.DataFrame]],
    part: Part,
    schema: Schema,
    folder: Path,
) -> tuple[list[Part], list[Part]]:
    rows, issues = work(to_frame(part.read()).drop(columns=HASH, errors="ignore"))
    return stage_rows(folder, rows, schema), stage_rows(folder, issues, ISSUES)


def _masked(part: Part, kept: np.ndarray, folder: Path) -> Part:
    """Hide rows of a part, which spares writing it again."""
    rows = int(kept.sum())
    if part.mask:
        among_all = to_mask(part.mask.read()[0]).copy()
        among_all[among_all] = kept
        kept = among_all
    return replace(part, rows=rows, mask=write_part(folder, to_table(pd.DataFrame({"kept": kept}))))
