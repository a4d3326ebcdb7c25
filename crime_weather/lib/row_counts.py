"""Proves that every row that was read went somewhere."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from crime_weather.lib.audit import NULLED, REJECTED, SUPERSEDED, UNMATCHED
from crime_weather.lib.errors import DataError

ACCOUNT_CHECK = "rows_add_up"


@dataclass(frozen=True)
class RowCounts:
    """Where the rows went. The reader, the output and the issue log each count on their own."""

    read: int
    published: int
    rejected: int
    superseded: int
    unmatched: int
    nulled: int
    # What became of the rows that stayed: a summary table has `counted` them.
    action: str = "published"

    @classmethod
    def of(cls, read: int, published: int, counts: pd.DataFrame, action: str = "published") -> Self:
        by_action = counts.groupby("action")["rows"].sum()
        actions = (REJECTED, SUPERSEDED, UNMATCHED, NULLED)
        rejected, superseded, unmatched, nulled = (int(by_action.get(a, 0)) for a in actions)
        return cls(read, published, rejected, superseded, unmatched, nulled, action)

    @property
    def is_balanced(self) -> bool:
        return self.read == self.published + self.rejected + self.superseded + self.unmatched

    def assert_balanced(self) -> Self:
        if not self.is_balanced:
            raise DataError(f"Rows are not accounted for: {self}. This is a bug.", ACCOUNT_CHECK)
        return self

    def __str__(self) -> str:
        return (
            f"{self.read:,} read {'=' if self.is_balanced else 'is not'} "
            f"{self.published:,} {self.action} + {self.rejected:,} rejected "
            f"+ {self.superseded:,} superseded + {self.unmatched:,} unmatched"
        )
