"""The contenders that several suites share: the pipeline, and the floor under it."""

import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.commands import Command, materialize
from benchmarks.digests import Digest, digest, first_value
from benchmarks.measuring import Failed
from benchmarks.race import Contender

OURS = "crime-weather"
MAIN, FLOWS = "crime_weather.definitions", "crime_weather.flows.definitions"
WAREHOUSE = Path("data/warehouse.duckdb")
MERGED = "dbo.CrimeWeatherMerged"

_LIST_LIBRARIES = """
import sys, {location}
for name, module in list(sys.modules.items()):
    spec = getattr(module, "__spec__", None)
    if spec and spec.has_location and spec.name == name and not name.startswith("crime_weather"):
        print(name)
"""


def merge(settings: Mapping[str, str], select: str = "*crime_weather_merged") -> Command:
    return materialize(MAIN, select, settings)


def merged_table(folder: Path) -> list[Digest]:
    return [digest(f"FROM {MERGED}", folder / WAREHOUSE)]


def rows_in(table: str, due: int | None = None) -> Callable[[Path], str]:
    """A note of the table's size, for a contender that has no other to agree with."""

    def note(folder: Path) -> str:
        rows = first_value(f"SELECT count(*) FROM {table}", folder / WAREHOUSE)
        if not rows or due not in (None, rows):
            raise Failed(f"left {rows:,} rows in {table}")
        return f"{rows:,} rows"

    return note


def empty_run(bench: Bench, location: str = MAIN) -> Contender:
    """The libraries are listed anew each time, so that the floor follows the code."""
    lister = Command(["python", "-c", _LIST_LIBRARIES.format(location=location)])
    libraries = bench.scratch / "libraries.txt"
    libraries.write_bytes(subprocess.check_output(lister.line, env=lister.environment))
    command = materialize("benchmarks.peers.empty_run", "*", {"LIBRARIES": str(libraries)})
    return Contender("Floor: an empty Dagster run", command)
