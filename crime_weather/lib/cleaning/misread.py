"""Tell a misread format from dirty data, by how much of a file the rules threw out."""

from collections.abc import Mapping

import dagster as dg
import pandas as pd

from crime_weather.lib.audit import NULLED, REJECTED
from crime_weather.lib.checks import READABLE_CHECK
from crime_weather.lib.cleaning.files import TableFacts
from crime_weather.lib.errors import DataError
from crime_weather.lib.wording import excerpt, some_of

REJECTED_SHARE, NULLED_SHARE, ALWAYS_TOLERATED = 0.02, 0.20, 20

_WAY_OUT = "That points to a misread format, not to dirty data. Export the file again, or mend it."


def check_readable(
    issues: pd.DataFrame, tables: Mapping[str, TableFacts], rows_left: int
) -> dg.AssetCheckResult:
    """Stop if the rules threw out too much of a file. Otherwise report the most that they did."""
    rejected, nulled = (issues[issues["action"] == action] for action in (REJECTED, NULLED))
    most_rejected = most_nulled = 0.0
    for source, found in rejected.groupby("source", sort=False):
        rows = tables[source].rows
        most_rejected = max(most_rejected, len(found) / rows)
        if len(found) > max(ALWAYS_TOLERATED, REJECTED_SHARE * rows):
            raise DataError(
                f"{source}: {len(found):,} of its {rows:,} rows would be rejected, "
                f"which is over {REJECTED_SHARE:.0%}. {_example(found)} {_WAY_OUT}",
                READABLE_CHECK,
            )
    for (source, column), found in nulled.groupby(["source", "column"], sort=False):
        filled = tables[source].filled.get(column) or tables[source].rows
        most_nulled = max(most_nulled, len(found) / filled)
        if len(found) > max(ALWAYS_TOLERATED, NULLED_SHARE * filled):
            raise DataError(
                f"{source}: {len(found):,} of the {filled:,} values of {column} "
                f"would be nulled, which is over {NULLED_SHARE:.0%}. {_example(found)} {_WAY_OUT}",
                READABLE_CHECK,
            )
    if len(rejected) and not rows_left:
        raise DataError(
            f"{some_of(tables)}: every row was rejected, so there is nothing to publish. "
            f"{_example(rejected)}",
            READABLE_CHECK,
        )
    return READABLE_CHECK.result(
        True,
        f"At worst, a file lost {most_rejected:.2%} of its rows, "
        f"and a column {most_nulled:.2%} of its values.",
        files=len(tables),
        rows_rejected=len(rejected),
        values_nulled=len(nulled),
    )


def _example(found: pd.DataFrame) -> str:
    commonest = found[found["rule"] == found["rule"].mode().iloc[0]].iloc[0]
    fault = commonest["rule"].replace("_", " ")
    if commonest["rule"] == "wrong_field_count":
        fault = "too many or too few fields"
    elif pd.notna(commonest["column"]):
        fault = f"{commonest['column']} {fault}"
    value = "" if pd.isna(commonest["value"]) else commonest["value"]
    return f"The commonest fault is {fault}, as in row {commonest['row']}: {excerpt(value)}."
