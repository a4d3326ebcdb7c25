"""Run batches side by side, with few enough under way that memory stays flat."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

T = TypeVar("T")


def on_all_cores(tasks: Iterable[Callable[[], T]], most: int | None = None) -> Iterator[T]:
    """Yield the results in order. Arrow releases the GIL, so threads are enough."""
    threads = min(pa.cpu_count(), most or pa.cpu_count())
    with ThreadPoolExecutor(threads) as pool:
        for future in ahead(map(pool.submit, tasks), threads):
            yield future.result()


def ahead(items: Iterable[T], count: int) -> Iterator[T]:
    """Yield each item once `count` more have been taken."""
    taken: deque[T] = deque()
    for item in items:
        taken.append(item)
        if len(taken) > count:
            yield taken.popleft()
    yield from taken
