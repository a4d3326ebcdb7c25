"""The main job into DuckDB: beside its peers, on a warm folder, at scale, and with the report."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from itertools import count
from pathlib import Path

from benchmarks import inputs
from benchmarks.bench import LAB, TEN_LABS, WHOLE_DATA_SET, Bench
from benchmarks.commands import Command, materialize
from benchmarks.contenders import MERGED, OURS, WAREHOUSE, empty_run, merge, merged_table, rows_in
from benchmarks.digests import Digest, digest, first_value, parquet_in
from benchmarks.inputs import ROWS_PER_DAY, Inputs
from benchmarks.measuring import Failed, Measurement
from benchmarks.multiplying import multiply
from benchmarks.peer_environment import peer_programs, peer_versions
from benchmarks.race import Contender, Race

LAST_WRITE = """
    SELECT rows_written FROM dbo.PipelineLoads
    WHERE table_name = 'dbo.CrimeWeatherMerged' ORDER BY load_number DESC
"""


def beside_peers(make: Callable[[Bench, int], Inputs], size: int, bench: Bench) -> Iterator[Race]:
    given, peers = make(bench, size), peer_programs(bench)
    files = {"CRIME_FILE": str(given.file), "WEATHER_FILE": str(given.weather)}

    def script(name: str, *options: str) -> Command:
        return Command(["python", "-m", f"benchmarks.peers.{name}", *options], files, peers)

    def assets(name: str) -> Command:
        return materialize(f"benchmarks.peers.{name}", "*crime_weather_merged", files, peers)

    def in_duckdb(folder: Path) -> list[Digest]:
        return [digest(f"FROM {MERGED}", folder / WAREHOUSE.name)]

    def in_parquet(folder: Path) -> list[Digest]:
        return [digest(f"FROM {parquet_in(folder / 'merged')}")]

    def unchecked(folder: Path) -> str:
        rows = first_value("SELECT count(*) FROM CrimeWeatherMerged", folder / WAREHOUSE.name)
        return f"{rows:,} rows, not cleaned"

    untuned = [
        Contender("pandas + dlt, default reader", script("dlt_merge", "--untuned"), in_duckdb),
        Contender("Plain Dagster + pandas + Pandera", assets("obvious_build"), in_duckdb),
    ]
    yield Race(
        f"The main job, {given}",
        [
            Contender(OURS, merge(given.settings), merged_table),
            Contender("pandas + dlt, tuned", script("dlt_merge"), in_duckdb),
            Contender("PySpark", script("spark_merge"), in_parquet),
            # They hold several copies of all rows in memory.
            *(untuned if size <= LAB else []),
            Contender("Floor: one DuckDB statement", assets("bare_statement"), note=unchecked),
            empty_run(bench),
        ],
        peer_versions(peers),
    )


def warm(bench: Bench) -> Iterator[Race]:
    given = inputs.real_or_generated(bench, WHOLE_DATA_SET).linked_into(bench.scratch / "crimes")
    command, home, nights = merge(given.settings), bench.scratch, count()

    def with_a_new_day(_: Path) -> Measurement:
        night = next(nights)
        day = given.first_day + timedelta(days=given.days + night)
        first_id = 50_000_000 + night * 100_000
        multiply(given.file, given.crimes / f"Day {day}.csv", ROWS_PER_DAY, day, 1, first_id)
        return command(home)

    def writes(due: int) -> Callable[[Path], str]:
        def note(_: Path) -> str:
            if (written := first_value(LAST_WRITE, home / WAREHOUSE)) != due:
                raise Failed(f"wrote {written:,} rows, not {due:,}")
            return f"{written:,} rows written"

        return note

    yield Race(
        f"Later runs, beside {given}",
        [
            empty_run(bench),
            Contender("Nothing changed", lambda _: command(home), note=writes(0)),
            Contender("One new day's file", with_a_new_day, note=writes(ROWS_PER_DAY)),
        ],
        prepare=lambda: command(home),
    )


def with_and_without_report(size: int, bench: Bench) -> Iterator[Race]:
    given = inputs.generated(bench, size)
    merged = rows_in(MERGED, given.rows)

    def page(folder: Path) -> str:
        size = (folder / "data/output/report.html").stat().st_size
        return f"{merged(folder)}; a report of {size / 1e6:.1f} MB"

    yield Race(
        f"With and without the report, {given}",
        [
            Contender("The merged table", merge(given.settings), note=merged),
            Contender("All assets", merge(given.settings, "*"), note=page),
        ],
    )


def report(bench: Bench) -> Iterator[Race]:
    return with_and_without_report(LAB, bench)


def scale(bench: Bench) -> Iterator[Race]:
    return with_and_without_report(TEN_LABS, bench)
