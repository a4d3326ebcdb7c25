"""Run a query over more rows than memory should hold."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from uuid import uuid4

import duckdb
import pyarrow as pa

from crime_weather.lib.streaming import streamed

# Each thread needs a share of the memory, so their number is fixed with it.
_LIMITS = {"memory_limit": "256MB", "threads": "2"}


class Spilling(ExitStack):
    """A DuckDB of its own, which keeps in the folder what does not fit in its memory."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__()
        # DuckDB cannot reuse the memory that Arrow has kept from earlier batches.
        pa.default_memory_pool().release_unused()
        limits = {**_LIMITS, "temp_directory": str(folder / uuid4().hex)} if folder else {}
        self._connection = self.enter_context(duckdb.connect(config={**limits}))

    def query(self, query: str, batches: Iterator[pa.Table]) -> pa.Table:
        """Return the result of a query that reads the batches, once, as `batches`."""
        with streamed(batches) as reader:
            self._connection.register("batches", reader.__arrow_c_stream__())
            return self._connection.sql(query).to_arrow_table()
