"""The asset checks that any flow can report."""

from dataclasses import dataclass
from typing import Any

import dagster as dg


@dataclass(frozen=True)
class AssetCheck:
    """A check that an asset reports along with its rows. Unless it is blocking, it only warns."""

    name: str
    description: str
    blocking: bool = False

    def result(self, passed: bool, finding: str, **evidence: Any) -> dg.AssetCheckResult:
        """Report what the check found, with the figures behind it."""
        return dg.AssetCheckResult(
            check_name=self.name,
            passed=passed,
            severity=dg.AssetCheckSeverity("ERROR" if self.blocking else "WARN"),
            description=finding,
            metadata={name.replace("_", " "): value for name, value in evidence.items()},
        )


SCHEMA_CHECK = AssetCheck("matches_schema", "The rows pass their Pandera schema.", blocking=True)
ROW_COUNTS_CHECK = AssetCheck(
    "rows_add_up",
    "Rows read = published + rejected + superseded + unmatched + filtered.",
    blocking=True,
)
READABLE_CHECK = AssetCheck(
    "mostly_readable",
    "No file lost over 2% of its rows, or 20% of a column's values, to the rules.",
    blocking=True,
)
COLUMNS_CHECK = AssetCheck(
    "has_every_column", "Each file has the optional columns too. An absent one is null."
)
PARTNERS_CHECK = AssetCheck("rows_have_partners", "Every row found its partner in the join.")
SHRINK_CHECK = AssetCheck(
    "no_days_lost", "The table keeps every day that it had. Losing much stops the run."
)
FILES_CHECK = AssetCheck("no_files_skipped", "No file was skipped as bad.")
