"""Declare a source: the setting that names it, its sample, and the feeds that it can be."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic.fields import FieldInfo

from crime_weather.lib.errors import DataError
from crime_weather.lib.run_settings import RunSettings
from crime_weather.lib.settings import setting, variable
from crime_weather.lib.sources.listing import Connector, is_refused_url
from crime_weather.lib.sources.local import LocalConnector

if TYPE_CHECKING:
    from crime_weather.lib.warehouse.connection import Database


@dataclass(frozen=True, eq=False)
class Source:
    """A setting that names a file, folder, glob or `az://` path."""

    name: str
    default: str
    meaning: str
    # Made-up data, which is read while no source of the flow is set.
    sample: Path | None = None
    # Further values of the setting, each with what fetches it.
    feeds: Mapping[str, Callable[[RunSettings], Connector]] = field(default_factory=dict)

    @property
    def field(self) -> FieldInfo:
        return setting(self.default, self.meaning, "launchpad")

    def is_set(self, run: RunSettings, database: "Callable[[], Database]") -> bool:
        return bool(run.given(self.name)) or Path(self.default).exists()

    def connect(self, run: RunSettings, database: "Callable[[], Database]") -> Connector:
        address = str(run.given(self.name) or self.default)
        # Not quoted in the message, since such an address tends to hold a SAS.
        if is_refused_url(address):
            raise DataError(
                f"{variable(self.name)} must be a path, or az://container/path with the "
                "credentials in AZURE_STORAGE_CONNECTION_STRING or CW_AZURE_ACCOUNT_URL."
            )
        if address.startswith("az://"):
            # Azure's libraries take a second to import.
            from crime_weather.lib.sources.blob import BlobConnector

            downloads = run.settings.work_path / "downloads" / self.name
            return BlobConnector(address, run.settings, downloads)
        return self.feeds[address](run) if address in self.feeds else LocalConnector(address)
