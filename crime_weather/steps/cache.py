"""Does a step's work only where it has not been done before."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import pandas as pd

from crime_weather.lib.audit import ISSUES
from crime_weather.lib.frames import to_table
from crime_weather.lib.progress import Progress
from crime_weather.lib.schema import Schema
from crime_weather.lib.validation import validated
from crime_weather.staging import KEY_LENGTH, Manifest, Part, Stage, Staged, code_version, digest
from crime_weather.workspace import Workspace

S = TypeVar("S", bound=Staged)
M = TypeVar("M", bound=Manifest)


class Cache:
    """One run's use of an asset's folder. What the run did not use is deleted at its end."""

    def __init__(self, workspace: Workspace, asset: str) -> None:
        self.stage, self._run_all = workspace.stage(asset), workspace.run_all
        self._used: set[str] = set()

    def recall(self, key: str, kind: type[S]) -> S | None:
        self._used.add(key)
        return self.stage.recall(key, kind)

    def once(self, key: str, kind: type[S], job: Callable[[Stage, str], S]) -> S:
        """The outcome of one job, which runs in this process."""
        return self.recall(key, kind) or self.stage.remember(key, job(self.stage, key))

    def compute(
        self, jobs: Mapping[str, Callable[[Stage, str], S]], kind: type[S], doing: str
    ) -> list[S]:
        """The outcome of each job. A job is given its key, to start the names of its parts."""
        known = {key: outcome for key in jobs if (outcome := self.recall(key, kind)) is not None}
        missing = [key for key in jobs if key not in known]
        progress = Progress(doing)
        outcomes = self._run_all(partial(jobs[key], self.stage, key) for key in missing)
        for key, outcome in zip(missing, outcomes, strict=True):
            known[key] = self.stage.remember(key, outcome)
            progress.add(outcome.rows)
        return [known[key] for key in jobs]

    def finish(self, kind: type[M], **fields: Any) -> M:
        manifest = kind(asset=self.stage.asset, code_version=code_version(), **fields)
        listed = (part.path.partition("/")[2] for part in [*manifest.parts, *manifest.issues])
        self.stage.sweep(self._used | {name[:KEY_LENGTH] for name in listed})
        return manifest


def stage_rows(stage: Stage, key: str, rows: pd.DataFrame, schema: Schema) -> list[Part]:
    """The one way in which a frame is staged: through its schema. No rows make no part."""
    if rows.empty:
        return []
    return [stage.write(key, to_table(validated(rows, schema)).combine_chunks())]


def stage_issues(stage: Stage, key: str, issues: pd.DataFrame) -> list[Part]:
    return stage_rows(stage, f"{key}-issues", issues, ISSUES)


def stage_outcome(
    stage: Stage, key: str, schema: Schema, rows: pd.DataFrame, issues: pd.DataFrame
) -> Staged:
    return Staged(
        parts=stage_rows(stage, key, rows, schema), issues=stage_issues(stage, key, issues)
    )


def made_from(inputs: Sequence[Manifest], outcome: Staged) -> dict[str, Any]:
    """The fields of the manifest for `outcome`. Its rows are accounted from the first input's."""
    return {
        "version": digest([given.version for given in inputs], outcome.parts, outcome.issues),
        "sources": {name: files for given in inputs for name, files in given.sources.items()},
        "upstream": {
            asset: version
            for given in inputs
            for asset, version in {**given.upstream, given.asset: given.version}.items()
        },
        "rows_read": inputs[0].rows_read,
        "parts": outcome.parts,
        "issues": outcome.issues,
    }
