"""A folder that takes output files, on this machine or in Blob Storage."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from crime_weather.lib.errors import DataError
from crime_weather.lib.settings import Settings
from crime_weather.lib.sources.listing import is_refused_url


class Folder(Protocol):
    def names(self) -> list[str]: ...

    def draft(self, name: str, content: Path) -> None:
        """Brings the content there, unseen by readers."""

    def commit(self, name: str) -> None:
        """Makes the draft the file, in one step."""

    def delete(self, name: str) -> None: ...


def open_folder(address: str, settings: Settings) -> Folder:
    if "://" not in address:
        return LocalFolder(Path(address).expanduser().absolute())
    if is_refused_url(address):
        raise DataError(
            "An output folder must be a path, or az://container/path without credentials."
        )
    # Azure's libraries take a second to import.
    from crime_weather.lib.outputs.blob import BlobOutput

    return BlobOutput(address.rstrip("/"), settings)


@dataclass(frozen=True)
class LocalFolder:
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def names(self) -> list[str]:
        return [file.name for file in self.path.glob("*")]

    def draft(self, name: str, content: Path) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(content, self._draft(name))

    def commit(self, name: str) -> None:
        self._draft(name).replace(self.path / name)

    def delete(self, name: str) -> None:
        (self.path / name).unlink()

    def _draft(self, name: str) -> Path:
        # Spark, Arrow and a glob for the suffix all pass over this name.
        return self.path / f".{name}.draft"
