"""What the steps of one run share: settings, the work folder and its lock, and the sources."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from crime_weather.defs.crime.feed import Portal
from crime_weather.defs.weather.feeds import Noaa, VisualCrossing
from crime_weather.lib.cluster import Cluster
from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.parallel import on_all_cores
from crime_weather.lib.progress import log
from crime_weather.lib.schema import CHICAGO
from crime_weather.lib.settings import Settings, variable
from crime_weather.lib.sources.feeds.feed import Feed
from crime_weather.lib.sources.listing import Listing, Source, is_refused_url
from crime_weather.lib.sources.local import LocalSource
from crime_weather.lib.sources.query import QuerySource
from crime_weather.lib.warehouse.connection import Warehouse
from crime_weather.shipped_files import SAMPLE
from crime_weather.staging import Stage

T = TypeVar("T")

MAIN_FLOW = "crime_weather"
FLOW_TAG = "crime_weather/flow"
REPORT_FILE = "report.html"
# The variable in which `crime-weather ui` tells its code location where it serves that file.
REPORT_LINK = "CRIME_WEATHER_REPORT_LINK"
# The sources that belong together. They fall back on the sample together or not at all.
SOURCE_GROUPS = [
    ("crime_source", "weather_source"),
    ("taxi_source",),
    ("wait_times_source", "flight_info_source"),
    ("orders_source",),
]
# The one source that is in the database, and the file that stands in for it.
USERS, SAMPLE_USERS = "users_table", "users.csv"
FEEDS: dict[tuple[str, str], type[Feed]] = {
    ("crime_source", Portal.name): Portal,
    ("weather_source", Noaa.name): Noaa,
    ("weather_source", VisualCrossing.name): VisualCrossing,
}


class Workspace(ExitStack):
    # A preview differs in these: it publishes nothing, and may read only so far into a source.
    publishes = True
    most_bytes: int | None = None

    def __init__(
        self, overrides: Mapping[str, Any] | None = None, run_id: str = "", unattended: bool = False
    ) -> None:
        super().__init__()
        self.run_id, self.unattended = run_id, unattended
        # For each flow that this run has worked on: whether it published, and why steps failed.
        self.published: set[str] = set()
        self.failures: defaultdict[str, list[str]] = defaultdict(list)
        self.today: date = datetime.now(CHICAGO).date()
        self._overrides = overrides
        self._listings: dict[str, Listing] = {}

    @cached_property
    def settings(self) -> Settings:
        return Settings.load(self._overrides)

    def stage(self, asset: str) -> Stage:
        return Stage(self.locked_folder / "staging", asset)

    @property
    def folder(self) -> Path:
        """Where staged data and output files go."""
        return self.work_dir

    @property
    def work_dir(self) -> Path:
        return self.settings.work_dir.expanduser().absolute()

    @cached_property
    def locked_folder(self) -> Path:
        """The work folder, held until the run ends. The system frees the lock of a killed run."""
        return self._hold(self.folder)

    def _hold(self, folder: Path) -> Path:
        lock = FileLock(folder / "run.lock", thread_local=False)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                log.info(f"Waiting for another run to finish with {folder}")
                lock.acquire(self.settings.lock_wait_seconds)
        except Timeout:
            raise TransientError(
                f"Another run still has the work folder {folder} after "
                f"{self.settings.lock_wait_seconds:g} seconds. Run again when it has finished."
            ) from None
        except OSError as error:
            raise DataError(f"The work folder {folder} cannot be used: {error.strerror}.") from None
        self.callback(lock.release)
        return folder

    def run_all(self, tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
        """The results of these batches of work, in order."""
        return self._runner(tasks)

    @cached_property
    def _runner(self) -> Callable[[Iterable[Callable[[], Any]]], Iterator[Any]]:
        if not self.settings.dask_address:
            return on_all_cores
        return self.enter_context(Cluster(self.settings, self.locked_folder)).run_all

    @cached_property
    def _users(self) -> QuerySource:
        return QuerySource(Warehouse(self.settings), "Age")

    def falls_back_on_sample(self, setting: str) -> bool:
        if setting == USERS:
            return self._users.is_unset_and_absent
        group = next(group for group in SOURCE_GROUPS if setting in group)
        return not any(
            name in self.settings.model_fields_set or Path(getattr(self.settings, name)).exists()
            for name in group
        )

    def describe(self, setting: str) -> str:
        sample = " (the made-up sample)" if self.falls_back_on_sample(setting) else ""
        return self.address(setting) + sample

    def address(self, setting: str) -> str:
        """Where a source setting points."""
        if setting == USERS:
            on_sample = self.falls_back_on_sample(setting)
            return str(SAMPLE / SAMPLE_USERS) if on_sample else str(self._users)
        address = getattr(self.settings, setting)
        # Not quoted in the message, since such an address tends to hold a SAS.
        if is_refused_url(address):
            raise DataError(
                f"{variable(setting)} must be a path, or az://container/path with the credentials "
                "in AZURE_STORAGE_CONNECTION_STRING or CW_AZURE_ACCOUNT_URL."
            )
        return str(SAMPLE / Path(address).name) if self.falls_back_on_sample(setting) else address

    def source(self, setting: str) -> Source:
        if setting == USERS and not self.falls_back_on_sample(setting):
            return self._users
        address = self.address(setting)
        if address.startswith("az://"):
            # Azure's libraries take a second to import.
            from crime_weather.lib.sources.blob import BlobSource

            return BlobSource(address, self.settings, self.work_dir / "downloads" / setting)
        if feed := FEEDS.get((setting, address)):
            return feed(self.settings, self.work_dir / "mirrors", self.today)
        return LocalSource(address)

    def listing(self, setting: str) -> Listing:
        """The source's files. They are listed once, so all steps of a run see the same ones."""
        if setting not in self._listings:
            try:
                self._listings[setting] = self.source(setting).list()
            except OSError as error:
                raise DataError(f"{variable(setting)} cannot be listed: {error}") from None
            except DataError as stop:
                if setting != USERS:
                    stop.args = (f"{stop} ({variable(setting)})",)
                raise
        return self._listings[setting]
