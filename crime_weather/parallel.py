"""Runs batches on all cores. Arrow releases the GIL, so threads are enough."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

T = TypeVar("T")


def on_all_cores(tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
    """Yields the results in order, taking on few enough tasks that memory stays flat."""
    workers = pa.cpu_count()
    pending: deque[Future[T]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for task in tasks:
            pending.append(pool.submit(task))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
