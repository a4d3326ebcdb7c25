"""A folder that takes output files, on this machine or in Blob Storage."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from crime_weather.lib.errors import DataError
from crime_weather.lib.files import draft_of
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
        shutil.copyfile(content, draft_of(self.path / name))

    def commit(self, name: str) -> None:
        draft_of(self.path / name).replace(self.path / name)

    def delete(self, name: str) -> None:
        (self.path / name).unlink()
