"""Tells a misread format from dirty data, by how much of a file the rules threw out."""

from collections.abc import Iterable, Mapping
from typing import NoReturn

import pandas as pd

from crime_weather.lib.audit import NULLED, REJECTED
from crime_weather.lib.errors import DataError
from crime_weather.lib.wording import excerpt, some_of

READABLE_CHECK = "mostly_readable"
REJECTED_SHARE, NULLED_SHARE, ALWAYS_TOLERATED = 0.02, 0.20, 20

_WAY_OUT = "That points to a misread format, not to dirty data. Export the file again, or mend it."


def check_misread(
    issues: pd.DataFrame, rows_read: Mapping[str, int], filled: Mapping[str, Mapping[str, int]]
) -> None:
    """`rows_read` counts each file's records, and `filled` its values that are not blank."""
    for source, found in issues[issues["action"] == REJECTED].groupby("source", sort=False):
        if len(found) > max(ALWAYS_TOLERATED, REJECTED_SHARE * rows_read[source]):
            raise DataError(
                f"{source}: {len(found):,} of its {rows_read[source]:,} rows would be rejected, "
                f"which is over {REJECTED_SHARE:.0%}. {_example(found)} {_WAY_OUT}",
                READABLE_CHECK,
            )
    nulled = issues[issues["action"] == NULLED]
    for (source, column), found in nulled.groupby(["source", "column"], sort=False):
        if len(found) > max(ALWAYS_TOLERATED, NULLED_SHARE * filled[source][column]):
            raise DataError(
                f"{source}: {len(found):,} of the {filled[source][column]:,} values of {column} "
                f"would be nulled, which is over {NULLED_SHARE:.0%}. {_example(found)} {_WAY_OUT}",
                READABLE_CHECK,
            )


def check_all_rejected(issues: pd.DataFrame, files: Iterable[str]) -> NoReturn:
    raise DataError(
        f"{some_of(files)}: every row was rejected, so there is nothing to publish. "
        f"{_example(issues[issues['action'] == REJECTED])}",
        READABLE_CHECK,
    )


def _example(found: pd.DataFrame) -> str:
    commonest = found[found["rule"] == found["rule"].mode().iloc[0]].iloc[0]
    fault = (
        "too many or too few fields"
        if pd.isna(commonest["column"])
        else f"{commonest['column']} {commonest['rule'].replace('_', ' ')}"
    )
    value = "" if pd.isna(commonest["value"]) else commonest["value"]
    return f"The commonest fault is {fault}, as in row {commonest['row']}: {excerpt(value)}."
