"""The main job on a Dask cluster on this machine, beside the same job on threads."""

import os
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks import inputs
from benchmarks.bench import LAB, Bench
from benchmarks.contenders import merge, merged_table
from benchmarks.inputs import Inputs
from benchmarks.measuring import Measurement
from benchmarks.race import Contender, Race
from crime_weather_tests.servers import dask_cluster


def beside_threads(bench: Bench) -> Iterator[Race]:
    given = inputs.real_or_generated(bench, LAB)
    yield Race(
        f"The main job on Dask, {given}",
        [
            Contender("Threads", merge(given.settings), merged_table),
            _on_dask("Dask, one worker", 1, given),
            _on_dask("Dask, two workers", 2, given),
        ],
        "Each worker has one thread, and has run the sample before. Memory is the coordinator's. "
        "The shares of processor time are shown from two runs on.",
    )


def _on_dask(name: str, workers: int, given: Inputs) -> Contender:
    # Processor time, since the coordinator's clock also runs while it waits.
    spent: dict[str, float] = {}

    def run(folder: Path) -> Measurement:
        from distributed import Client

        with dask_cluster.running(folder, workers) as (address, started):
            with Client(address) as client:
                client.wait_for_workers(workers)
            (warm_up := folder / "warm-up").mkdir()
            merge({"CW_DASK_ADDRESS": address})(warm_up)
            worker_ids = {worker.pid for worker in started}
            before = _processor_seconds(worker_ids)
            measurement = merge({**given.settings, "CW_DASK_ADDRESS": address})(folder)
            for role, seconds in _processor_seconds(worker_ids).items():
                spent[role] = spent.get(role, 0) + seconds - before[role]
        return measurement

    def shares(_: Path) -> str:
        each = (f"{role} {seconds / sum(spent.values()):.0%}" for role, seconds in spent.items())
        return f"processor time: {', '.join(each)}"

    return Contender(name, run, merged_table, shares)


def _processor_seconds(worker_ids: set[int]) -> dict[str, float]:
    """The coordinator is the child that has ended, and the cluster those that still run."""
    times = os.times()
    spent = {
        "coordinator": times.children_user + times.children_system,
        "scheduler": 0,
        "workers": 0,
    }
    for child in psutil.Process().children():
        spent["workers" if child.pid in worker_ids else "scheduler"] += sum(child.cpu_times()[:2])
    return spent
