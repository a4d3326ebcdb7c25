"""Replace a file in one step, so that no reader sees half of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def draft_of(path: Path) -> Path:
    """Return the name to write under first. Spark, Arrow and a glob by suffix pass over it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.draft")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a draft to fill, which then replaces `path`."""
    yield (draft := draft_of(path))
    draft.replace(path)


def write_atomically(path: Path, content: str | bytes) -> None:
    with atomic_path(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
