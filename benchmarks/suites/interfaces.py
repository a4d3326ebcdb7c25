"""Each way in which users call the product, on the sample, the usual size and ten times that."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import count
from pathlib import Path

import duckdb

from benchmarks import inputs
from benchmarks.bench import Bench
from benchmarks.commands import Command, Run
from benchmarks.contenders import MERGED, NEW_ROWS, REVISED_ROWS, WAREHOUSE, merge
from benchmarks.generate import FIRST_ID
from benchmarks.live_ui import live_ui
from benchmarks.measuring import Measurement
from benchmarks.race import Contender, Race
from benchmarks.revising import write_daily_file

_COMMANDS = ["run", "check", "preview crime_weather_merged", "preview formatted_crime --profile"]
_FLOWS = [f"run --flow {name}" for name in ("taxi", "flights", "customers", "average_age")]
_AS_A_FRAME = """
import pandas as pd
from crime_weather.definitions import defs
assert len(defs.load_asset_value("crime_weather_merged", python_type=pd.DataFrame))
"""


def commands(size: int | None, bench: Bench) -> Iterator[Race]:
    name, settings = _input(size, bench)
    lines = [f"crime-weather {words}" for words in _COMMANDS + ([] if size else _FLOWS)]
    yield Race(
        f"The commands, on {name}",
        [
            Contender('dagster asset materialize --select "*"', merge(settings, "*")),
            *(Contender(line, Command(line.split(), settings)) for line in lines),
        ],
    )


def history(size: int, bench: Bench) -> Iterator[Race]:
    """Each round loads a daily file and then takes it back, so the rounds are alike."""
    whole = inputs.generated(bench, size)
    given, home, nights = whole.linked_into(bench.scratch / "crimes"), bench.scratch, count()
    month = [str(given.first_day + timedelta(days)) for days in (100, 129)]

    def at_home(*words: str) -> Run:
        return lambda _: Command([*words], given.settings)(home)

    def nightly(_: Path) -> Measurement:
        file = given.crimes / "Daily.csv"
        write_daily_file(whole, file, NEW_ROWS, REVISED_ROWS, next(nights))
        return Command(["crime-weather", "run"], given.settings)(home)

    def prepare() -> None:
        merge(given.settings)(home)
        with duckdb.connect(home / WAREHOUSE) as connection:
            connection.execute(f"CREATE TABLE dbo.Theirs AS FROM {MERGED}")

    yield Race(
        f"The table's history, on {whole}",
        [
            Contender("compare", at_home("crime-weather", "compare", "dbo.Theirs")),
            Contender("run, with a daily file", nightly),
            Contender("explain", at_home("crime-weather", "explain", str(FIRST_ID + 1))),
            Contender("undo", at_home("crime-weather", "undo")),
            Contender(
                "run --from --until, for a month",
                at_home("crime-weather", "run", "--from", month[0], "--until", month[1]),
            ),
            Contender("The table as a DataFrame", at_home("python", "-c", _AS_A_FRAME)),
        ],
        prepare=prepare,
    )


def in_the_ui(size: int | None, bench: Bench) -> Iterator[Race]:
    name, settings = _input(size, bench)
    with live_ui(bench.scratch, settings) as ui:
        yield Race(
            f"The UI, on {name}",
            [
                Contender("A run, from the click to its end", ui.launch_run),
                Contender("A sensor tick", ui.tick_sensor),
                Contender("Loading the code", ui.reload_code),
            ],
            "Memory includes the UI's own processes.",
        )


def _input(size: int | None, bench: Bench) -> tuple[str, dict[str, str]]:
    if not size:
        return "the sample", {}
    given = inputs.generated(bench, size)
    return str(given), given.settings
