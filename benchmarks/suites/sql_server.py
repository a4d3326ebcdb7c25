"""The sender to SQL Server, through each driver, into a stand-in that discards the rows."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import discarding_stub, inputs
from benchmarks.bench import WHOLE_DATA_SET, Bench
from benchmarks.contenders import merge
from benchmarks.measuring import Measurement
from benchmarks.race import Contender, Race
from crime_weather_tests.servers import sql_server_stub


def sender(bench: Bench) -> Iterator[Race]:
    given, home = inputs.real_or_generated(bench, WHOLE_DATA_SET), bench.scratch

    def through(driver: str, options: str = "") -> Contender:
        def run(folder: Path) -> Measurement:
            (folder / discarding_stub.ROWS_FILE).write_text(str(given.rows))
            with sql_server_stub.running(folder, discarding_stub.__name__) as stub:
                url = stub.url.replace("pymssql", driver) + options
                settings = {**given.settings, "CW_DATABASE_URL": url}
                return merge(settings, "crime_weather_merged")(home)

        return Contender(driver, run, rows=given.rows)

    yield Race(
        f"Into a stand-in for SQL Server that discards the rows, {given}",
        [through("mssqlpython", "?Encrypt=no"), through("pymssql")],
        "Both start from cleaned rows on disk, and include their start-up.",
        prepare=lambda: merge(given.settings)(home),
    )
