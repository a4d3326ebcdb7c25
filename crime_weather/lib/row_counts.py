"""Count where the rows went, and prove that none is missing."""

from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from crime_weather.lib.audit import ACTIONS
from crime_weather.lib.checks import ROW_COUNTS_CHECK
from crime_weather.lib.errors import DataError


@dataclass(frozen=True)
class RowCounts:
    """Where an input's rows went. The reader, the output and the issues each count on their own."""

    read: int
    published: int = 0
    rejected: int = 0
    superseded: int = 0
    unmatched: int = 0
    filtered: int = 0
    nulled: int = 0
    # What became of the rows that stayed: a summary table has `counted` them.
    action: str = "published"

    def after(self, issues: pd.DataFrame, published: int, action: str = "published") -> Self:
        """Return the counts after a step that kept `published` rows and logged these issues."""
        by_action = issues.groupby("action")["rows"].sum()
        added = {name: getattr(self, name) + int(by_action.get(name, 0)) for name in ACTIONS}
        return replace(self, published=published, action=action, **added)

    @property
    def is_balanced(self) -> bool:
        left_out = self.rejected + self.superseded + self.unmatched + self.filtered
        return self.read == self.published + left_out

    def assert_balanced(self) -> None:
        if not self.is_balanced:
            raise DataError(f"Rows are not accounted for: {self}. This is a bug.", ROW_COUNTS_CHECK)

    def __str__(self) -> str:
        return (
            f"{self.read:,} read {'=' if self.is_balanced else 'is not'} "
            f"{self.published:,} {self.action} + {self.rejected:,} rejected "
            f"+ {self.superseded:,} superseded + {self.unmatched:,} unmatched"
            + (f" + {self.filtered:,} filtered" if self.filtered else "")
        )
