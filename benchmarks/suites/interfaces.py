"""Each way in which users call the product, on the sample, the usual size and ten times that."""

from collections.abc import Iterator

from benchmarks import inputs
from benchmarks.bench import Bench
from benchmarks.commands import Command
from benchmarks.contenders import merge
from benchmarks.live_ui import live_ui
from benchmarks.race import Contender, Race

_COMMANDS = ["run", "check", "preview crime_weather_merged", "preview formatted_crime --profile"]
_FLOWS = [f"run --flow {name}" for name in ("taxi", "flights", "customers", "average_age")]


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
