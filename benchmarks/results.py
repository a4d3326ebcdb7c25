"""A suite's results, as a Markdown table to read and as JSON for the chart."""

import json
import platform
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Self

import psutil

from benchmarks.race import Result

_LIBRARIES = ("dagster", "duckdb", "pandas", "pandera", "pyarrow")


@dataclass(frozen=True)
class Table:
    title: str
    results: list[Result]
    remark: str
    machine: str

    def save(self, folder: Path, suite: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{suite}.json").write_text(json.dumps(asdict(self), indent=1), "utf-8")
        (folder / f"{suite}.md").write_text(self.markdown(), "utf-8")

    @classmethod
    def load(cls, path: Path) -> Self:
        saved = json.loads(path.read_text("utf-8"))
        return cls(**{**saved, "results": [Result(**result) for result in saved["results"]]})

    def markdown(self) -> str:
        header = ["Contender", "Median s", "Range s", "Peak MB", "Ratio to first", "Note"]
        rows = [header, ["---", *["---:"] * 4, "---"], *map(self._cells, self.results)]
        table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        runs = max(len(result.seconds) for result in self.results)
        footer = f"{self.remark} Interleaved runs: {runs}. {self.machine}".strip()
        return f"### {self.title}\n\n{table}\n\n{footer}\n"

    def _cells(self, result: Result) -> list[str]:
        if result.fault:
            return [result.name, *[""] * 4, f"FAILED: {result.fault.splitlines()[0]}"]
        first, seconds = self.results[0], median(result.seconds)
        comparable = not first.fault and bool(first.rows) == bool(result.rows)
        rate = f"{result.rows / seconds:,.0f} rows a second" if result.rows else ""
        return [
            result.name,
            f"{seconds:.2f}",
            f"{min(result.seconds):.2f} to {max(result.seconds):.2f}",
            f"{max(result.peak_bytes) / 1e6:,.0f}",
            f"{_cost(result) / _cost(first):.2f}" if comparable else "",
            "; ".join(filter(None, [rate, result.note])),
        ]


def describe_machine() -> str:
    memory = psutil.virtual_memory().total / 1e9
    libraries = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    return (
        f"{psutil.cpu_count()} cores of {_processor()}, {memory:.0f} GB, {platform.system()}; "
        f"Python {platform.python_version()}, {libraries}."
    )


def _cost(result: Result) -> float:
    return median(result.seconds) / (result.rows or 1)


def _processor() -> str:
    # On Linux, `platform` knows only the architecture.
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
