"""The work folder's staged data. An asset is a manifest that lists Arrow parts.

A part's name starts with a key: the digest of everything that its rows depend on. So a part never
changes, and work whose key is already there is not done again.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

import duckdb
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel, ValidationError

from crime_weather.lib.errors import DataError
from crime_weather.lib.sources.listing import SourceFile

KEY_LENGTH = 32


@dataclass(frozen=True)
class Part:
    path: str  # Within the staging folder.
    rows: int
    size: int


class Staged(BaseModel):
    """The outcome of a piece of work: its rows, and what the rules did to get them."""

    parts: list[Part] = []
    issues: list[Part] = []

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)

    def __add__(self, other: "Staged") -> "Staged":
        return Staged(parts=self.parts + other.parts, issues=self.issues + other.issues)


class Manifest(Staged):
    """A whole asset, and what it was made from."""

    asset: str
    version: str
    code_version: str
    # For each source setting, the files that it stood for.
    sources: dict[str, list[SourceFile]]
    # The version of every asset upstream.
    upstream: dict[str, str] = {}
    rows_read: int

    @property
    def files(self) -> list[SourceFile]:
        return [file for files in self.sources.values() for file in files]

    def batches(self, stage: "Stage") -> Iterator[pa.Table]:
        """The asset's rows."""
        return map(stage.read, self.parts)


S = TypeVar("S", bound=Staged)
M = TypeVar("M", bound=Manifest)


def digest(*ingredients: object) -> str:
    text = json.dumps([code_version(), ingredients], default=repr)
    return hashlib.blake2b(text.encode(), digest_size=KEY_LENGTH // 2).hexdigest()


@cache
def code_version() -> str:
    """Changes with any change to this package, so that nothing staged by other rules is used."""
    libraries = f"{pd.__version__} {pa.__version__} {duckdb.__version__}"
    code = hashlib.blake2b(libraries.encode(), digest_size=8)
    for pattern in ("*.py", "*.html"):
        for path in sorted(Path(__file__).parent.rglob(pattern)):
            code.update(path.read_bytes())
    return code.hexdigest()


@dataclass(frozen=True)
class Stage:
    """One asset's folder. It can read any asset's parts."""

    root: Path
    asset: str

    @property
    def folder(self) -> Path:
        return self.root / self.asset

    def write(self, name: str, table: pa.Table) -> Part:
        def as_arrow(path: Path) -> int:
            with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, table.schema) as writer:
                writer.write_table(table)
            return len(table)

        return self.write_file(f"{name}.arrow", as_arrow)

    def write_file(self, name: str, write: Callable[[Path], int]) -> Part:
        """`write` fills the file, and returns its number of rows."""
        draft, path = self._draft(), self.folder / name
        rows = write(draft)
        draft.replace(path)
        return Part(f"{self.asset}/{name}", rows, path.stat().st_size)

    def read(self, part: Part) -> pa.Table:
        """Maps the part into memory, so only the columns that get used are ever read."""
        with pa.memory_map(str(self.root / part.path)) as file:
            return pa.ipc.open_file(file).read_all()

    def read_all(self, parts: Iterable[Part], schema: pa.Schema | None = None) -> pa.Table:
        """With a schema, only its columns, and there need be no parts."""
        if schema is None:
            return pa.concat_tables(map(self.read, parts))
        tables = [self.read(part).select(schema.names) for part in parts]
        return pa.concat_tables(tables) if tables else schema.empty_table()

    def remember(self, key: str, outcome: S) -> S:
        draft = self._draft()
        draft.write_text(outcome.model_dump_json(), encoding="utf-8")
        draft.replace(self.folder / f"{key}.json")
        return outcome

    def recall(self, key: str, kind: type[S]) -> S | None:
        """What was remembered under the key, if it is still whole."""
        try:
            outcome = kind.model_validate_json((self.folder / f"{key}.json").read_bytes())
            parts = [*outcome.parts, *outcome.issues]
            whole = all((self.root / part.path).stat().st_size == part.size for part in parts)
        except (FileNotFoundError, ValidationError):
            return None
        return outcome if whole else None

    def withdraw(self) -> None:
        (self.folder / "manifest.json").unlink(missing_ok=True)

    def commit(self, manifest: Manifest) -> None:
        self.remember("manifest", manifest)

    def manifest(self, kind: type[M]) -> M:
        manifest = self.recall("manifest", kind)
        if manifest is None or manifest.code_version != code_version():
            raise DataError(
                f"{self.asset} is not staged: its last run failed, or it has not run in this work "
                "folder with this version of the code. Materialize it, and what depends on it."
            )
        return manifest

    def sweep(self, keys: Iterable[str]) -> None:
        """Deletes everything that is not under one of these keys."""
        keys = set(keys)
        for path in self.folder.glob("*"):
            if path.name[:KEY_LENGTH] not in keys:
                # Windows refuses while a part is still mapped. The next run gets it.
                with suppress(PermissionError):
                    path.unlink()

    def _draft(self) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / f"draft-{uuid4().hex}"
