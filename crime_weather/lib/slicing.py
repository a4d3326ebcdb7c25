"""Cut more rows than memory should hold into slices by a key, so that equal keys meet."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from pathlib import Path
from uuid import uuid4

import numpy as np
import pyarrow as pa

from crime_weather.lib.frames import to_array
from crime_weather.lib.hashing import row_hashes
from crime_weather.lib.parallel import on_all_cores

_PACKED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


class Slices:
    """Rows on disk, in `count` slices. Each keeps its rows in the order in which they came."""

    def __init__(
        self,
        batches: Iterable[Callable[[], pa.Table]],
        layout: pa.Schema,
        key: str,
        count: int,
        folder: Path,
    ) -> None:
        self._layout, self._key, self._count, self._folder = layout, key, count, folder
        self._files = list(on_all_cores(partial(self._write, read) for read in batches))

    def read(self, number: int) -> pa.Table:
        pieces = []
        for path in self._files:
            with pa.OSFile(str(path)) as file:
                pieces.append(pa.ipc.open_file(file).get_batch(number))
        return pa.Table.from_batches(pieces, self._layout).combine_chunks()

    def _write(self, read: Callable[[], pa.Table]) -> Path:
        rows, path = read(), self._folder / f"{uuid4().hex}.arrow"
        numbers = row_hashes(rows.select([self._key])).to_numpy() % self._count
        order = np.argsort(numbers, kind="stable")
        ordered = pa.record_batch([to_array(column.take(order)) for column in rows], self._layout)
        with pa.ipc.new_file(path, self._layout, options=_PACKED) as file:
            for start, end in pairwise(np.searchsorted(numbers[order], range(self._count + 1))):
                file.write_batch(ordered[start:end])
        return path
