"""A real Dask scheduler and its workers, each in a process of its own."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager

from crime_weather_tests.servers import free_port, is_listening, wait_until


@contextmanager
def running(folder, workers):
    """Yields the scheduler's address and the workers' processes."""
    port = free_port()
    address, local = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    with ExitStack() as stack:

        def start(*arguments):
            http = ["--dashboard-address", "127.0.0.1:0"]
            command = [sys.executable, "-m", "dask", *map(str, arguments), *local, *http]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", port)
        wait_until(lambda: is_listening(port))
        yield (
            address,
            [start("worker", address, "--nthreads", 1, "--no-nanny") for _ in range(workers)],
        )
