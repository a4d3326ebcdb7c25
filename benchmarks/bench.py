"""What all suites share: the sizes, the folders, and a cache of inputs."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

LAB, WHOLE_DATA_SET, TEN_LABS = 1_200_000, 8_500_000, 12_000_000
SEED = 1


class Skipped(Exception):
    """The suite needs something that this machine lacks."""


@dataclass(frozen=True)
class Bench:
    folder: Path
    # A folder that is removed when the suite ends.
    scratch: Path
    scale: float
    peers: Path | None
    real_files: Path | None

    def scaled(self, rows: int) -> int:
        return max(1_000, round(rows * self.scale))

    def real(self, name: str) -> Path:
        if not self.real_files:
            raise Skipped("CW_REAL_FILES does not name the folder of real files")
        return self.real_files / name

    def cached(self, name: str, write: Callable[[Path], object]) -> Path:
        """The folder of that name, which `write` fills the first time that it is asked for."""
        folder = self.folder / "inputs" / name
        if not folder.exists():
            draft = self.scratch / f"draft-{name}"
            draft.mkdir()
            write(draft)
            folder.parent.mkdir(exist_ok=True)
            shutil.move(draft, folder)
        for path in folder.rglob("*"):
            if path.is_file():
                _bring_into_memory(path)
        return folder


def _bring_into_memory(path: Path) -> None:
    """Or the first contender would wait for the disk, and the others would not."""
    with path.open("rb") as file:
        while file.read(2**20):
            pass
