"""Open a folder for output files, on this machine or in Blob Storage."""

import os
import shutil
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from crime_weather.lib.errors import DataError
from crime_weather.lib.files import draft_of
from crime_weather.lib.secrets import is_refused_url
from crime_weather.lib.settings import Settings


class Folder(ABC):
    """A place for output files, which are drafted first and published together."""

    @abstractmethod
    def names(self) -> list[str]:
        """Return the names of what it holds."""

    @abstractmethod
    def draft(self, name: str, content: Path) -> None:
        """Bring the content there, unseen by readers."""

    @abstractmethod
    def commit(self, name: str) -> None:
        """Make the draft the file, in one step."""

    @abstractmethod
    def delete(self, name: str) -> None:
        """Remove a file."""

    def replace(self, old: set[str], new: list[str]) -> None:
        """Publish the drafts in place of the old files, so that files of two runs never meet."""
        for name in old - {*new[:1]}:
            self.delete(name)
        for name in new:
            self.commit(name)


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
class LocalFolder(Folder):
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def names(self) -> list[str]:
        return [file.name for file in self.path.glob("*")]

    def draft(self, name: str, content: Path) -> None:
        (draft := draft_of(self.path / name)).unlink(missing_ok=True)
        # A link spares the copy. Outside the work folder it would bring the wrong permissions.
        if self.path.parent == content.parents[1]:
            with suppress(OSError):
                draft.hardlink_to(content)
        if not draft.exists():
            shutil.copyfile(content, draft)

    def commit(self, name: str) -> None:
        draft_of(self.path / name).replace(self.path / name)
        # A rename leaves both names if they are links to one file.
        draft_of(self.path / name).unlink(missing_ok=True)

    def delete(self, name: str) -> None:
        (self.path / name).unlink()

    def replace(self, old: set[str], new: list[str]) -> None:
        """Swap the whole folder, if it holds nothing else and can be moved."""
        folder, drafts = self.path.resolve(), [draft_of(self.path / name) for name in new]
        old = old - {draft.name for draft in drafts}
        is_ours = set(self.names()) <= old | {draft.name for draft in drafts}
        is_fixed = os.path.ismount(folder) or Path.cwd().is_relative_to(folder)
        if (
            len({*old, *new}) == 1
            or not is_ours
            or is_fixed
            or not os.access(folder.parent, os.W_OK)
        ):
            super().replace(old, new)
            return
        fresh, retired = (folder.with_name(f".{folder.name}.{age}") for age in ("new", "old"))
        for leftover in (fresh, retired):
            shutil.rmtree(leftover, ignore_errors=True)
        fresh.mkdir()
        shutil.copystat(folder, fresh)
        for name, draft in zip(new, drafts, strict=True):
            draft.replace(fresh / name)
        folder.rename(retired)
        try:
            fresh.rename(folder)
        except OSError:
            retired.rename(folder)
            raise
        shutil.rmtree(retired, ignore_errors=True)
