"""Build the entries of an issues table."""

from collections.abc import Iterable

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.lib.audit import ISSUES, VALUE_EXCERPT
from crime_weather.lib.cleaning.values import parse_text
from crime_weather.lib.frames import to_array, to_frame
from crime_weather.lib.schema import KEY, ROW, SOURCE, TEXT, arrow_schema

_ARROW_SCHEMA = arrow_schema(ISSUES).append(pa.field(KEY, TEXT))


def entries(
    faulty: pd.DataFrame,
    column: str | None,
    values: pd.Series | pa.Array,
    rule: str,
    action: str,
    rows: pd.Series | None = None,
) -> pd.DataFrame:
    """Return an entry for each of the `faulty` rows, which say where they came from."""
    size = len(faulty)
    # Tidied like any text, since some databases would drop spaces and blanks on their own.
    excerpts = parse_text(pc.utf8_slice_codeunits(to_array(values).cast(TEXT), 0, VALUE_EXCERPT))
    table = pa.table(
        {
            "source": to_array(faulty[SOURCE]),
            "row": to_array(faulty[ROW]) if ROW in faulty else pa.nulls(size),
            "column": pa.repeat(column, size),
            "value": excerpts,
            "rule": pa.repeat(rule, size),
            "action": pa.repeat(action, size),
            "rows": pa.repeat(1, size) if rows is None else to_array(rows),
            KEY: to_array(faulty[KEY]) if KEY in faulty else pa.nulls(size),
        }
    )
    return to_frame(table.cast(_ARROW_SCHEMA))


def counted_entries(
    faulty: pd.DataFrame, column: str | None, rule: str, action: str, by: str | None = None
) -> pd.DataFrame:
    """Return one entry for all the `faulty` rows of a file, or for those with one value of `by`."""
    rows = pa.table(
        {SOURCE: faulty[SOURCE], "value": faulty[by] if by else pa.nulls(len(faulty), TEXT)}
    )
    groups = rows.unify_dictionaries().group_by(rows.column_names, use_threads=False)
    counts = to_frame(groups.aggregate([([], "count_all")]))
    return entries(counts, column, counts["value"], rule, action, counts["count_all"])


def all_entries(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([to_frame(_ARROW_SCHEMA.empty_table()), *frames], ignore_index=True)


def tally(issues: pa.Table) -> pa.Table:
    """Count the rows under each action, rule and column."""
    counts = issues.group_by(["action", "rule", "column"]).aggregate([("rows", "sum")])
    counts = counts.rename_columns({"rows_sum": "rows"})
    return counts.sort_by([("action", "ascending"), ("rows", "descending")])
