"""Runs contenders in turn, round after round, and checks that they made the same rows."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.digests import Digest
from benchmarks.measuring import Failed, Measurement


@dataclass(frozen=True)
class Contender:
    """Each function takes the folder of one run, which starts empty."""

    name: str
    run: Callable[[Path], Measurement]
    # The tables that must be the same for all contenders that give any.
    tables: Callable[[Path], Sequence[Digest]] | None = None
    # What else there is to say of a run. It raises `Failed` if the run went wrong.
    note: Callable[[Path], str] | None = None
    # Where contenders handle different numbers of rows, they are compared in rows a second.
    rows: int | None = None


@dataclass(frozen=True)
class Race:
    """The first contender is the one that the others are compared with."""

    title: str
    contenders: Sequence[Contender]
    remark: str = ""
    # Untimed, before the first round.
    prepare: Callable[[], object] = lambda: None


@dataclass
class Result:
    name: str
    rows: int | None = None
    seconds: list[float] = field(default_factory=list)
    peak_bytes: list[int] = field(default_factory=list)
    note: str = ""
    fault: str = ""


def run_race(contenders: Sequence[Contender], runs: int, scratch: Path) -> list[Result]:
    """Interleaved, so that a slow minute of the machine hits all contenders alike."""
    results = [Result(contender.name, contender.rows) for contender in contenders]
    agreed: list[Digest] = []
    for number in range(runs):
        for contender, result in zip(contenders, results, strict=True):
            if result.fault:
                continue
            with TemporaryDirectory(dir=scratch) as name:
                try:
                    measurement = contender.run(folder := Path(name))
                    result.seconds.append(measurement.seconds)
                    result.peak_bytes.append(measurement.peak_bytes)
                    if contender.note:
                        result.note = contender.note(folder)
                    # Once is enough, and reading millions of rows back takes a while.
                    if contender.tables and number == 0:
                        result.note = _compare(contender.tables(folder), agreed)
                    print(f"  {contender.name}: {measurement.seconds:.1f} s", file=sys.stderr)
                except Exception as error:
                    # The other contenders' minutes are still worth keeping.
                    result.fault = str(error) if isinstance(error, Failed) else repr(error)
                    print(f"  {contender.name} FAILED: {result.fault}", file=sys.stderr)
    return results


def _compare(tables: Sequence[Digest], agreed: list[Digest]) -> str:
    """The first tables to come are the ones that all later ones must equal."""
    if not all(table.rows for table in tables):
        raise Failed("made no rows")
    if not agreed:
        agreed += tables
        return f"{tables[0].rows:,} rows"
    for table, other in zip(tables, agreed, strict=True):
        if difference := table.differs_from(other):
            raise Failed(f"made other rows ({difference})")
    return "the same rows"
