"""The portal's feed, from the tests' stand-in, which shares this machine's cores."""

from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from benchmarks import inputs
from benchmarks.bench import LAB, Bench
from benchmarks.contenders import merge
from benchmarks.measuring import Measurement
from benchmarks.race import Contender, Race
from crime_weather_tests.servers import publishers, web

HELD_BACK_DAYS = 20


def portal(bench: Bench) -> Iterator[Race]:
    given, publisher = inputs.generated(bench, LAB), publishers.Portal()
    publisher.load(given.file)
    newest = given.first_day + timedelta(days=given.days - HELD_BACK_DAYS)
    publisher.database.execute("CREATE TABLE later AS FROM crimes WHERE date::DATE > ?", [newest])
    publisher.database.execute("DELETE FROM crimes WHERE date::DATE > ?", [newest])

    def fetch(folder: Path) -> Measurement:
        publisher.rows_sent = 0
        feed = {"CW_CRIME_SOURCE": "portal", "CW_PORTAL_URL": address, "CW_END_DATE": str(newest)}
        return merge(given.settings | feed)(folder)

    def next_night(_: Path) -> Measurement:
        nonlocal newest
        newest += timedelta(days=1)
        publisher.database.execute("INSERT INTO crimes FROM later WHERE date::DATE = ?", [newest])
        return fetch(bench.scratch)

    def downloaded(_: Path) -> str:
        return f"{publisher.rows_sent:,} rows downloaded, the days' tallies included"

    with web.serving(publisher) as address:
        yield Race(
            f"From the portal's stand-in to the table, {given.rows:,} generated rows",
            [
                Contender("The first fetch", fetch, note=downloaded),
                Contender("A night that adds one day", next_night, note=downloaded),
            ],
            prepare=lambda: fetch(bench.scratch),
        )
