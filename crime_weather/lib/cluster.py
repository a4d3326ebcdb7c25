"""Run batches on a Dask cluster. Workers stage their rows in the shared work folder."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.parallel import ahead
from crime_weather.lib.progress import log
from crime_weather.lib.settings import Settings
from crime_weather.lib.versions import library_version
from crime_weather.lib.wording import counted

T = TypeVar("T")

CONNECT_SECONDS = 10
# Long enough for a worker that died to be replaced.
WORKERLESS_SECONDS = 60


class Cluster(ExitStack):
    """It connects at the first batch, so a run with nothing to do needs no cluster."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        super().__init__()
        self._address, self._marker = settings.dask_address, folder / "dask-marker"
        self._token = uuid4().hex

    def run_all(self, tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
        """Yield the results in order. Dask runs the batches of a lost worker again."""
        tasks = iter(tasks)
        if not (first := next(tasks, None)):
            return
        client = self._client
        from distributed import KilledWorker

        check = partial(_check_worker, self._marker, self._token, library_version())
        try:
            submitted = (
                client.submit(partial(_run_checked, check, task), pure=False)
                for task in chain([first], tasks)
            )
            for future in ahead(submitted, 2 * self._threads()):
                yield self._result(future)
        except KilledWorker:
            raise DataError(
                "A batch killed several Dask workers in a row, most likely for want of memory. "
                "Give each thread 1 GB, or lower CW_BATCH_BYTES."
            ) from None
        except RuntimeError as error:
            if "deserialization" not in str(error):
                raise
            raise DataError(
                "Install crime-weather on the Dask scheduler and its workers."
            ) from None
        except (CancelledError, ConnectionError, TimeoutError):
            raise TransientError(f"The Dask scheduler at {self._address} was lost.") from None

    def _result(self, future: Any) -> Any:
        while True:
            with suppress(TimeoutError):
                return future.result(timeout=CONNECT_SECONDS)
            self._threads()

    def _threads(self) -> int:
        """Count the workers' threads, and stop if there are none to wait for."""
        try:
            self._client.wait_for_workers(1, WORKERLESS_SECONDS)
        except TimeoutError:
            raise TransientError(
                f"The Dask scheduler at {self._address} has had no workers for "
                f"{WORKERLESS_SECONDS} seconds. Start some with `dask worker {self._address}`."
            ) from None
        return sum(self._client.nthreads().values())

    @cached_property
    def _client(self) -> Any:
        try:
            from distributed import Client
        except ImportError:
            raise DataError("CW_DASK_ADDRESS needs Dask. Install crime-weather[dask].") from None
        try:
            client = Client(self._address, timeout=CONNECT_SECONDS, set_as_default=False)
        except ValueError:
            raise DataError("CW_DASK_ADDRESS is not an address such as tcp://host:8786.") from None
        except OSError:
            raise TransientError(
                f"No Dask scheduler answers at {self._address}. Start it, or unset CW_DASK_ADDRESS."
            ) from None
        self.enter_context(client)
        self._marker.write_text(self._token)
        workers = counted(len(client.nthreads()), "worker")
        log.info(f"Batches run on Dask at {self._address}, with {workers}")
        return client


def _run_checked(check: Callable[[], None], task: Callable[[], T]) -> T:
    check()
    return task()


def _check_worker(marker: Path, token: str, version: str) -> None:
    """Before each batch, since a worker can join at any time."""
    if not marker.exists() or marker.read_text() != token:
        raise DataError(
            f"A Dask worker does not see this {marker.parent}. Share it under that path."
        )
    if library_version() != version:
        raise DataError(
            "A Dask worker has another version of crime-weather, pandas, pyarrow or DuckDB. "
            "Install the same ones there, and restart it."
        )
