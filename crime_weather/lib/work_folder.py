"""The work folder: its lock, its cache of staged parts, and the cores that fill it."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from crime_weather.lib.cluster import Cluster
from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.files import write_atomically
from crime_weather.lib.parallel import on_all_cores
from crime_weather.lib.parts import Part, parts_in
from crime_weather.lib.progress import Progress, log
from crime_weather.lib.retries import as_step_failure
from crime_weather.lib.run_settings import RunSettings
from crime_weather.lib.versions import digest, function_version

T = TypeVar("T")

_KEEP_LIST = ".keep"


class WorkFolder(ExitStack):
    """Once a run writes here, it holds the folder until it ends. A killed run's lock is freed."""

    def __init__(self, run: RunSettings) -> None:
        super().__init__()
        self.run = run
        self._intact: set[Part] = set()
        self._used: set[str] = set()

    @property
    def path(self) -> Path:
        return self.run.settings.work_path

    @cached_property
    def staging(self) -> Path:
        """The folder for new parts."""
        self.enter_context(self.locked())
        (self.path / "staging").mkdir(exist_ok=True)
        return self.path / "staging"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out of the folder."""
        seconds = self.run.settings.lock_wait_seconds
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                held = self._lock.acquire(blocking=False)
            except Timeout:
                log.info(f"Waiting for another run to finish with {self.path}")
                held = self._lock.acquire(seconds)
        except Timeout:
            raise TransientError(
                f"Another run still has the work folder {self.path} after {seconds:g} seconds. "
                "Run again when it has finished."
            ) from None
        except OSError as error:
            message = f"The work folder {self.path} cannot be used: {error.strerror}."
            raise DataError(message) from None
        with held:
            yield

    def run_all(self, tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
        """Run batches of work on all cores, or on Dask, and yield their results in order."""
        return self._runner(tasks)

    @as_step_failure()
    def run_cached(self, tasks: Sequence["partial[T]"], kind: type[T], doing: str) -> list[T]:
        """Return each task's result, running only those whose code or arguments are new.

        A task is given the staging folder as its last argument.
        """
        keys = [digest(function_version(task.func), task.args) for task in tasks]
        results = {key: self.recall(key, kind) for key in keys}
        missing = {key: t for key, t in zip(keys, tasks, strict=True) if results[key] is None}
        progress = Progress(doing)
        done = self.run_all(partial(task, self.staging) for task in missing.values())
        for key, result in zip(missing, done, strict=True):
            results[key] = self.remember(key, result)
            progress.add(sum(part.rows for part in parts_in(result)))
        return [results[key] for key in keys]  # type: ignore[misc]

    def remember(self, key: str, record: T) -> T:
        """Store a dataclass that may mention parts."""
        write_atomically(self.staging / f"{key}.json", _adapter(type(record)).dump_json(record))
        self._intact.update(parts_in(record))
        return self._use(key, record)

    def recall(self, key: str, kind: type[T]) -> T | None:
        """Return what was stored under the key, unless it or any of its parts is damaged."""
        folder = self.path / "staging"
        try:
            record = _adapter(kind).validate_json((folder / f"{key}.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return None
        unchecked = set(parts_in(record)) - self._intact
        # A folder that was copied still names the original's parts.
        if any(part.path.parent != folder for part in unchecked):
            return None
        if unchecked and not all(on_all_cores(part.is_intact for part in unchecked)):
            log.warning("A staged part is damaged or missing, so it is made again.")
            return None
        self._intact |= unchecked
        return self._use(key, record)

    def keep(self, asset: str, sweep: bool = True) -> None:
        """Keep for this asset what was used since the last one, and delete what no asset keeps."""
        write_atomically(self.staging / f"{asset}{_KEEP_LIST}", "\n".join(self._used))
        self._used = set()
        if not sweep:
            return
        lists = [*self.staging.glob(f"*{_KEEP_LIST}")]
        kept = {name for path in lists for name in (path.name, *path.read_text().splitlines())}
        for path in self.staging.iterdir():
            if path.name not in kept:
                # Windows refuses while a part is still mapped. The next run gets it.
                with suppress(PermissionError):
                    shutil.rmtree(path) if path.is_dir() else path.unlink()

    def _use(self, key: str, record: T) -> T:
        self._used |= {f"{key}.json", *(part.path.name for part in parts_in(record))}
        return record

    @cached_property
    def _lock(self) -> FileLock:
        return FileLock(self.path / "run.lock", thread_local=False)

    @cached_property
    def _runner(self) -> Callable[[Iterable[Callable[[], Any]]], Iterator[Any]]:
        if not self.run.settings.dask_address:
            return on_all_cores
        return self.enter_context(Cluster(self.run.settings, self.staging.parent)).run_all


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
