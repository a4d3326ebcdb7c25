"""Hand batches to DuckDB as one stream."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

import pyarrow as pa


@contextmanager
def streamed(batches: Iterator[pa.Table]) -> Iterator[pa.RecordBatchReader]:
    """Give a reader of the batches. A fault in making one ends it, and is raised on leaving."""
    first, faults = next(batches), []

    def stream() -> Iterator[pa.RecordBatch]:
        # DuckDB would flatten an exception into the text of its own.
        try:
            for batch in chain([first], batches):
                yield from batch.to_batches()
        except Exception as fault:
            faults.append(fault)

    yield pa.RecordBatchReader.from_batches(first.schema, stream())
    if faults:
        raise faults[0]
