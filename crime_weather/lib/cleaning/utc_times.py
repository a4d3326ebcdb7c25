"""Count the times that are marked as UTC by their minute, to tell whether they truly are."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Self

import numpy as np
import pyarrow as pa

MINUTES = 24 * 60


@dataclass(frozen=True)
class UtcTimes:
    """For each minute of the day, how many fall in it. Both are empty if no time is so marked."""

    as_written: tuple[int, ...] = ()
    converted: tuple[int, ...] = ()

    @classmethod
    def of(cls, as_written: pa.Array, converted: pa.Array) -> Self:
        """Count the same times of day as they are written, and in the table's own zone."""
        return cls(_by_minute(as_written), _by_minute(converted))

    @property
    def count(self) -> int:
        return sum(self.as_written)

    def __add__(self, other: "UtcTimes") -> "UtcTimes":
        return UtcTimes(
            tuple(map(sum, zip_longest(self.as_written, other.as_written, fillvalue=0))),
            tuple(map(sum, zip_longest(self.converted, other.converted, fillvalue=0))),
        )


def _by_minute(times: pa.Array) -> tuple[int, ...]:
    minutes = times.drop_null().cast(pa.int64()).to_numpy() // 60_000_000
    return tuple(np.bincount(minutes, minlength=MINUTES).tolist()) if len(minutes) else ()
