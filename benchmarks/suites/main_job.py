"""The main job into DuckDB: beside its peers, on later nights, and with the report."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks import inputs
from benchmarks.bench import LAB, WHOLE_DATA_SET, Bench
from benchmarks.contenders import (
    LAST_WRITE,
    MERGED,
    NEW_ROWS,
    OURS,
    REVISED_ROWS,
    WAREHOUSE,
    empty_run,
    merge,
    merged_table,
    peer,
)
from benchmarks.digests import Digest, digest, first_value, parquet_in
from benchmarks.inputs import Inputs
from benchmarks.measuring import Failed, Measurement
from benchmarks.peer_environment import peer_programs, peer_versions
from benchmarks.race import Contender, Race
from benchmarks.revising import write_daily_file

REPORT_ASSETS = "daily_crime_weather,crime_forecast,crime_weather_report"


def beside_peers(make: Callable[[Bench, int], Inputs], size: int, bench: Bench) -> Iterator[Race]:
    given = make(bench, size)
    run = partial(peer, bench, given.file, given.weather)

    def in_duckdb(folder: Path) -> list[Digest]:
        return [digest(f"FROM {MERGED}", folder / WAREHOUSE.name)]

    def in_parquet(folder: Path) -> list[Digest]:
        return [digest(f"FROM {parquet_in(folder / 'merged')}")]

    def unchecked(folder: Path) -> str:
        rows = first_value("SELECT count(*) FROM CrimeWeatherMerged", folder / WAREHOUSE.name)
        return f"{rows:,} rows, not cleaned"

    untuned = [
        Contender("pandas + dlt, default reader", run("dlt_merge", "--untuned"), in_duckdb),
        Contender("Plain Dagster + pandas + Pandera", run("obvious_build", "--assets"), in_duckdb),
    ]
    yield Race(
        f"The main job, {given}",
        [
            Contender(OURS, merge(given.settings), merged_table),
            Contender("pandas + dlt, tuned", run("dlt_merge"), in_duckdb),
            Contender("The same in a Dagster asset", run("dlt_asset", "--assets"), in_duckdb),
            Contender("PySpark", run("spark_merge"), in_parquet),
            # They hold several copies of all rows in memory.
            *(untuned if size <= LAB else []),
            Contender(
                "Floor: one DuckDB statement", run("bare_statement", "--assets"), note=unchecked
            ),
            empty_run(bench),
        ],
        peer_versions(peer_programs(bench)),
    )


def later_runs(bench: Bench) -> Iterator[Race]:
    whole = inputs.real_or_generated(bench, WHOLE_DATA_SET)
    given, home, nights = whole.linked_into(bench.scratch / "crimes"), bench.scratch, count()
    command = merge(given.settings)

    def unchanged(_: Path) -> Measurement:
        if not given.file.exists():
            os.link(whole.file, given.file)
            # Untimed, since a file that has been put back is parsed again.
            command(home)
        return command(home)

    def with_a_daily_file(folder: Path) -> Measurement:
        for path in given.crimes.iterdir():
            path.unlink()
        night = next(nights)
        write_daily_file(whole, given.crimes / f"Day {night}.csv", NEW_ROWS, REVISED_ROWS, night)
        return merge({**given.settings, "CW_WORK_DIR": str(folder)})(home)

    def report(folder: Path) -> Measurement:
        return merge({**given.settings, "CW_WORK_DIR": str(folder)}, REPORT_ASSETS)(home)

    yield Race(
        f"Later runs into DuckDB, beside {whole}",
        [
            empty_run(bench),
            Contender("The same export again", unchanged, note=_writes(home, 0)),
            Contender(
                "A daily file alone, with an empty work folder",
                with_a_daily_file,
                note=_writes(home, NEW_ROWS + REVISED_ROWS),
            ),
            Contender("The daily table, forecast and report, in a run of their own", report),
        ],
        prepare=lambda: command(home),
    )


def renamed_exports(bench: Bench) -> Iterator[Race]:
    """Each run finds the whole export under a new name."""
    whole = inputs.real_or_generated(bench, WHOLE_DATA_SET)
    given, home, nights = whole.linked_into(bench.scratch / "crimes"), bench.scratch, count()
    command = merge(given.settings)

    def renamed(_: Path) -> Measurement:
        (export,) = given.crimes.iterdir()
        export.rename(given.crimes / f"Export {next(nights)}.csv")
        return command(home)

    yield Race(
        f"Later runs into DuckDB, beside {whole}",
        [Contender("The same export under a new name", renamed, note=_writes(home, 0))],
        # From the third export on, the ledger grows no further.
        prepare=lambda: [renamed(home) for _ in range(2)],
    )


def _writes(home: Path, due: int) -> Callable[[Path], str]:
    def note(_: Path) -> str:
        if (written := first_value(LAST_WRITE, home / WAREHOUSE)) != due:
            raise Failed(f"wrote {written:,} rows, not {due:,}")
        return f"{written:,} rows written"

    return note
