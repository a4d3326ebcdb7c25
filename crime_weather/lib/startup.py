"""Tune the process for large batches. It has to be imported before Arrow is."""

import atexit
import gc
import os
import sys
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
# Arrow keeps one batch's memory for the next, and gives it back when a step is done.
os.environ.setdefault("MIMALLOC_PURGE_DELAY", "60000")
# Having freed a block this large, glibc does the same for NumPy's smaller ones.
bytes(6 * 2**20)
# A thread that comes back from Arrow would otherwise wait 5 ms for one that is in Pandera.
sys.setswitchinterval(0.0003)
