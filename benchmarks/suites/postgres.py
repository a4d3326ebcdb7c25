"""The main job into PostgreSQL beside dlt: cold, a revised export, and a daily file."""

import shutil
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from benchmarks import inputs
from benchmarks.bench import WHOLE_DATA_SET, Bench, Skipped
from benchmarks.contenders import LAST_WRITE, NEW_ROWS, OURS, REVISED_ROWS, merge, peer
from benchmarks.measuring import Failed, Measurement
from benchmarks.race import Contender, Race
from benchmarks.revising import revise, write_daily_file
from crime_weather_tests.servers import postgres

REVISED_SHARE = 0.003
_ROWS = 'SELECT count(*) FROM dbo."CrimeWeatherMerged"'


def nights(bench: Bench) -> Iterator[Race]:
    """Each round starts two empty databases, ours and dlt's, and takes them through three loads."""
    if not postgres.find_binaries():
        raise Skipped("PostgreSQL is not installed")
    given, rounds = inputs.real_or_generated(bench, WHOLE_DATA_SET), count()
    landing, revised = bench.scratch / "crimes", round(given.rows * REVISED_SHARE)
    export, daily = landing / given.file.name, landing / "Daily.csv"
    urls: dict[str, str] = {}

    def ours(folder: Path) -> Measurement:
        settings = {"CW_CRIME_SOURCE": str(landing), "CW_DATABASE_URL": urls["ours"]}
        return merge(given.settings | settings)(folder)

    def cold(folder: Path) -> Measurement:
        shutil.rmtree(landing, ignore_errors=True)
        landing.mkdir()
        shutil.copy(given.file, export)
        renewed("ours")
        return ours(folder)

    def with_revisions(folder: Path) -> Measurement:
        revise(export, revised, night=0)
        return ours(folder)

    def with_a_daily_file(folder: Path) -> Measurement:
        export.unlink()
        write_daily_file(given, daily, NEW_ROWS, REVISED_ROWS, night=1 + next(rounds))
        return ours(folder)

    def dlt(file: Path, format: str, disposition: str, anew: bool = False) -> Contender:
        def run(folder: Path) -> Measurement:
            url = renewed("dlt") if anew else urls["dlt"]
            options = {"DLT_FORMAT": format, "DLT_DISPOSITION": disposition}
            options["DLT_URL"] = url.replace("+psycopg", "")
            return peer(bench, file, given.weather, "dlt_merge", **options)(folder)

        due = given.rows + NEW_ROWS * (file == daily)
        stage = "Cold" if anew else "A daily file" if file == daily else "Revised"
        return Contender(f"{stage}: dlt {disposition}, {format}", run, note=has("dlt", due))

    def renewed(name: str) -> str:
        if name in urls:
            _ask(urls[name], "DROP SCHEMA IF EXISTS dbo, dbo_staging CASCADE")
        return urls.setdefault(name, urls.get(name) or server.new_database())

    def has(name: str, rows: int, written: int | None = None) -> Callable[[Path], str]:
        def note(_: Path) -> str:
            if (found := _ask(urls[name], _ROWS)) != rows:
                raise Failed(f"left {found:,} rows, not {rows:,}")
            if written and (found := _ask(urls[name], LAST_WRITE)) != written:
                raise Failed(f"wrote {found:,} rows, not {written:,}")
            # As the server does by itself before the next night, and not in a contender's time.
            for chore in ("VACUUM ANALYZE", "CHECKPOINT"):
                _ask(urls[name], chore)
            return f"{written:,} rows written" if written else ""

        return note

    with postgres.PostgresServer() as server:
        yield Race(
            f"Into PostgreSQL, {given}",
            [
                Contender(f"Cold: {OURS}", cold, note=has("ours", given.rows, given.rows)),
                dlt(export, "csv", "replace", anew=True),
                dlt(export, "parquet", "replace", anew=True),
                Contender(
                    f"Revised: {OURS}", with_revisions, note=has("ours", given.rows, revised)
                ),
                dlt(export, "parquet", "replace"),
                dlt(export, "parquet", "merge"),
                Contender(
                    f"A daily file: {OURS}",
                    with_a_daily_file,
                    note=has("ours", given.rows + NEW_ROWS, NEW_ROWS + REVISED_ROWS),
                ),
                dlt(daily, "parquet", "merge"),
            ],
            "Every run has an empty work folder. Memory leaves the server's out.",
        )


def _ask(url: str, statement: str) -> Any:
    engine = sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        result = connection.exec_driver_sql(statement)
        return result.scalar() if result.returns_rows else None
