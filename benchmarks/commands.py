"""Starts every contender alike: in a folder of its own, with none of the shell's settings."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.measuring import Measurement, measure

PROJECT = Path(__file__).parents[1]
OUR_PROGRAMS = Path(sys.executable).parent

_NOT_INHERITED = ("CW_", "DAGSTER_", "AZURE_", "PG", "FREETDS", "PYTHON", "SPARK_", "PYSPARK_")
_INPUT_SETTINGS = ("_SOURCE", "_FILE", "_FOLDER")
_KEPT_ON_THIS_MACHINE = {
    "DAGSTER_DISABLE_TELEMETRY": "1",
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "SPARK_LOCAL_IP": "127.0.0.1",
    "NO_PROXY": "127.0.0.1",
}

Run = Callable[[Path], Measurement]


@dataclass(frozen=True)
class Command:
    words: list[str]
    settings: Mapping[str, str] = field(default_factory=dict)
    programs: Path = OUR_PROGRAMS

    def __call__(self, folder: Path) -> Measurement:
        # All Dagster contenders get the project's instance settings.
        shutil.copy(PROJECT / "dagster.yaml", folder)
        self._settle()
        return measure(self.line, folder, self.environment)

    def _settle(self) -> None:
        """Finish what earlier runs wrote, and have the inputs in the system's cache."""
        os.sync()
        for name, value in self.settings.items():
            if name.endswith(_INPUT_SETTINGS):
                for path in filter(Path.is_file, [Path(value), *Path(value).glob("*")]):
                    with path.open("rb") as file, Path(os.devnull).open("wb") as nowhere:
                        shutil.copyfileobj(file, nowhere)

    @property
    def line(self) -> list[str]:
        program, *arguments = self.words
        return [str(self.programs / program), *arguments]

    @property
    def environment(self) -> dict[str, str]:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)}
        search = {
            "PATH": os.pathsep.join([str(self.programs), *os.get_exec_path()]),
            "PYTHONPATH": str(PROJECT),
        }
        return {**inherited, **search, **_KEPT_ON_THIS_MACHINE, **self.settings}


def materialize(
    module: str, select: str, settings: Mapping[str, str], programs: Path = OUR_PROGRAMS
) -> Command:
    words = ["dagster", "asset", "materialize", "-m", module, "--select", select]
    return Command(words, settings, programs)
