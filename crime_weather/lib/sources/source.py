"""Declare a source: the setting that names it, its sample, and the feeds that it can be."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic.fields import FieldInfo

from crime_weather.lib.errors import DataError
from crime_weather.lib.readers.containers import Reader
from crime_weather.lib.readers.header import ColumnMapping
from crime_weather.lib.run_settings import RunSettings
from crime_weather.lib.schema import Schema
from crime_weather.lib.secrets import is_refused_url
from crime_weather.lib.settings import codec_name, setting, variable
from crime_weather.lib.sources.listing import Connector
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
    # With an example of a column mapping, it has the settings `_columns` and `_encoding` too.
    mapping_example: str = ""

    # Whether an emptied folder is nothing new. Otherwise it stops the run.
    may_be_empty: bool = False

    @property
    def subject(self) -> str:
        """What it is the source of: its name without the last word."""
        return self.name.rpartition("_")[0] or self.name

    @property
    def fields(self) -> dict[str, FieldInfo]:
        """Its settings, by name."""
        own = {self.name: setting(self.default, self.meaning, "launchpad")}
        if self.mapping_example:
            mapping = f"Which header holds which {self.subject} column: `{self.mapping_example}`."
            encoding = f"The encoding of the {self.subject} files, in place of `CW_ENCODING`."
            own[f"{self.subject}_columns"] = setting(None, mapping, "launchpad")
            own[f"{self.subject}_encoding"] = setting(None, encoding, "launchpad")
        return own

    def reader(self, run: RunSettings, schema: Schema) -> Reader:
        """Return the reader of its files, under its own settings if it has them."""
        settings = run.settings
        if not self.mapping_example:
            return Reader(schema, settings.encoding, settings.batch_bytes)
        columns, encoding = f"{self.subject}_columns", f"{self.subject}_encoding"
        try:
            codec = codec_name(run.given(encoding) or settings.encoding)
        except ValueError as error:
            raise DataError(f"A setting is not valid. {variable(encoding)}: {error}.") from None
        mapping = ColumnMapping.parse(variable(columns), run.given(columns), schema)
        return Reader(schema, codec, settings.batch_bytes, mapping, variable(encoding))

    def is_set(self, run: RunSettings, database: "Callable[[], Database]") -> bool:
        return bool(run.given(self.name)) or Path(self.default).exists()

    def is_woken_by_a_look(self, database: "Callable[[], Database]") -> bool:
        """Tell whether looking at it often would keep a serverless database from pausing."""
        return False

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
