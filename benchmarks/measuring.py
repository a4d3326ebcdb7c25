"""Wall time and peak memory of a process and all that it starts.

Memory is the largest sum of resident sizes, read every 25 ms from outside. A page that two
processes share counts twice, and a peak shorter than that can be missed.
"""

import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil

SECONDS_BETWEEN_READINGS = 0.025
# Finding children means a look at every process on the machine, so it is done less often.
READINGS_PER_SEARCH = 10


class Failed(Exception):
    """Something did not do its job, so its time means nothing."""


@dataclass
class Measurement:
    seconds: float = 0
    peak_bytes: int = 0


@contextmanager
def watching(pid: int) -> Iterator[Measurement]:
    """Times the block, and follows the memory of the process's tree meanwhile."""
    measurement, finished, root = Measurement(), threading.Event(), psutil.Process(pid)

    def follow() -> None:
        tree = [root]
        for reading in count():
            measurement.peak_bytes = max(measurement.peak_bytes, sum(map(_resident, tree)))
            # After the reading, since a child that was just forked still shows its parent's size.
            if reading % READINGS_PER_SEARCH == 0:
                with suppress(psutil.Error):
                    tree = [root, *root.children(recursive=True)]
            if finished.wait(SECONDS_BETWEEN_READINGS):
                return

    follower = threading.Thread(target=follow)
    start = time.perf_counter()
    follower.start()
    try:
        yield measurement
    finally:
        measurement.seconds = time.perf_counter() - start
        finished.set()
        follower.join()


def measure(
    command: Sequence[str | Path], folder: Path, environment: Mapping[str, str]
) -> Measurement:
    """Runs the command in the folder, from its start to its exit."""
    log = folder / "output.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=output
        ) as process,
        watching(process.pid) as measurement,
    ):
        process.wait()
    if process.returncode:
        last_lines = log.read_text(errors="replace").splitlines()[-25:]
        raise Failed("\n".join([f"exit code {process.returncode}", *last_lines]))
    return measurement


def _resident(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0
