"""The contenders that several suites share: the pipeline, and the floor under it."""

import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.commands import Command, materialize
from benchmarks.digests import Digest, digest, first_value
from benchmarks.measuring import Failed
from benchmarks.peer_environment import peer_programs
from benchmarks.race import Contender

OURS = "crime-weather"
MAIN, FLOWS = "crime_weather.definitions", "crime_weather.flows.definitions"
WAREHOUSE = Path("data/warehouse.duckdb")
MERGED = "dbo.CrimeWeatherMerged"
LAST_WRITE = f"""
    SELECT rows_written FROM dbo."PipelineLoads"
    WHERE table_name = '{MERGED}' ORDER BY load_number DESC
"""
# A night's file: a day's crimes, and revised ones.
NEW_ROWS, REVISED_ROWS = 700, 2_000

_LIST_LIBRARIES = """
import sys, {location}
for name, module in list(sys.modules.items()):
    spec = getattr(module, "__spec__", None)
    if spec and spec.has_location and spec.name == name and not name.startswith("crime_weather"):
        print(name)
"""


def merge(settings: Mapping[str, str], select: str = "*crime_weather_merged") -> Command:
    return materialize(MAIN, select, settings)


def peer(bench: Bench, crimes: Path, weather: Path, *words: str, **settings: str) -> Command:
    """A module of `peers` on these files. With `--assets`, Dagster materializes it."""
    name, *options = words
    module, programs = f"benchmarks.peers.{name}", peer_programs(bench)
    settings |= {"CRIME_FILE": str(crimes), "WEATHER_FILE": str(weather)}
    if options == ["--assets"]:
        return materialize(module, "*crime_weather_merged", settings, programs)
    return Command(["python", "-m", module, *options], settings, programs)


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
