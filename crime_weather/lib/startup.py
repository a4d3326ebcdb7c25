"""Spare every command about a second of Python's garbage collection."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def frozen_imports() -> Iterator[None]:
    """Keep the garbage collector off what is imported, which lives until the process ends."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()


# The system takes the memory back at once, where Python would free each object in turn.
atexit.register(gc.freeze)
