"""Proves that every row that was read went somewhere."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from crime_weather.errors import Stop
from crime_weather.schemas.audit import NULLED, REJECTED, SUPERSEDED, UNMATCHED

ACCOUNT_CHECK = "rows_add_up"


@dataclass(frozen=True)
class Account:
    """Where the rows went. The reader, the output and the issue log each count on their own."""

    read: int
    published: int
    rejected: int
    superseded: int
    unmatched: int
    nulled: int
    # What became of the rows that stayed: a summary table has `counted` them.
    fate: str = "published"

    @classmethod
    def of(cls, read: int, published: int, counts: pd.DataFrame, fate: str = "published") -> Self:
        by_action = counts.groupby("action")["rows"].sum()
        actions = (REJECTED, SUPERSEDED, UNMATCHED, NULLED)
        rejected, superseded, unmatched, nulled = (int(by_action.get(a, 0)) for a in actions)
        return cls(read, published, rejected, superseded, unmatched, nulled, fate)

    @property
    def adds_up(self) -> bool:
        return self.read == self.published + self.rejected + self.superseded + self.unmatched

    def proven(self) -> Self:
        if not self.adds_up:
            raise Stop(f"Rows are not accounted for: {self}. This is a bug.", ACCOUNT_CHECK)
        return self

    def __str__(self) -> str:
        return (
            f"{self.read:,} read {'=' if self.adds_up else 'is not'} "
            f"{self.published:,} {self.fate} + {self.rejected:,} rejected "
            f"+ {self.superseded:,} superseded + {self.unmatched:,} unmatched"
        )
