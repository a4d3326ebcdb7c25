"""The load into PostgreSQL and into a stand-in for SQL Server, beside pandas' `to_sql`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import duckdb
import sqlalchemy as sa

from benchmarks import discarding_stub, inputs
from benchmarks.bench import LAB, Bench, Skipped
from benchmarks.commands import Command
from benchmarks.contenders import MERGED, OURS, WAREHOUSE, merge
from benchmarks.inputs import Inputs
from benchmarks.measuring import Failed, Measurement
from benchmarks.race import Contender, Race
from crime_weather_tests.servers import postgres, sql_server_stub

# Gives the URL of an empty database, for the run in that folder.
Database = Callable[[Path], AbstractContextManager[str]]
_REMARK = "Both start from cleaned rows on disk, and include their start-up."


def into_postgres(bench: Bench) -> Iterator[Race]:
    if not postgres.find_binaries():
        raise Skipped("PostgreSQL is not installed")
    given, urls = inputs.real_or_generated(bench, LAB), []

    def database(_: Path) -> AbstractContextManager[str]:
        urls.append(server.new_database())
        return nullcontext(urls[-1])

    def all_arrived(_: Path) -> str:
        with sa.create_engine(urls[-1], poolclass=sa.NullPool).connect() as connection:
            connection.exec_driver_sql("SET search_path = dbo, public")
            rows = connection.exec_driver_sql('SELECT count(*) FROM "CrimeWeatherMerged"').scalar()
            # Or the next contender would wait for this one's writes.
            connection.exec_driver_sql("CHECKPOINT")
        if rows != given.rows:
            raise Failed(f"loaded {rows:,} rows")
        return ""

    with postgres.PostgresServer() as server:
        contenders = _loaders(bench, given, database, all_arrived)
        yield Race(f"Into PostgreSQL, {given}", contenders, _REMARK)


def into_stub(bench: Bench) -> Iterator[Race]:
    given = inputs.real_or_generated(bench, LAB)

    @contextmanager
    def database(folder: Path) -> Iterator[str]:
        (folder / discarding_stub.ROWS_FILE).write_text(str(given.rows))
        with sql_server_stub.running(folder, discarding_stub.__name__) as stub:
            yield stub.url

    title = f"Into a stand-in for SQL Server that discards the rows, {given}"
    yield Race(title, _loaders(bench, given, database), _REMARK)


def _loaders(
    bench: Bench, given: Inputs, database: Database, note: Callable[[Path], str] | None = None
) -> list[Contender]:
    home, rows = bench.scratch, str(bench.scratch / "merged.parquet")
    merge(given.settings)(home)
    with duckdb.connect(home / WAREHOUSE) as connection:
        connection.table(MERGED).write_parquet(rows)

    def ours(folder: Path) -> Measurement:
        with database(folder) as url:
            return merge({**given.settings, "CW_DATABASE_URL": url}, "crime_weather_merged")(home)

    def to_sql(folder: Path) -> Measurement:
        with database(folder) as url:
            return Command(["python", "-m", "benchmarks.peers.to_sql", rows, url])(folder)

    return [
        Contender(OURS, ours, note=note, rows=given.rows),
        Contender("pandas to_sql", to_sql, note=note, rows=given.rows),
    ]
