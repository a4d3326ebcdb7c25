"""Find each customer's latest order line, without holding the lines."""

import numpy as np
import pandas as pd

from crime_weather import Dataset
from crime_weather.flows.customers.schema import CUSTOMERS
from crime_weather.toolkit import (
    ORIGIN,
    SOURCE,
    SUPERSEDED,
    Spilling,
    all_entries,
    counted_entries,
    stage_rows,
    to_frame,
)

# One number orders by line and then by position, far quicker than a pair would.
_LATEST_POSITIONS = """
    SELECT arg_max(at_row, OrderLineID::HUGEINT * 1_000_000_000_000 + at_row) AS latest
    FROM (SELECT *, row_number() OVER () - 1 AS at_row FROM batches)
    GROUP BY CustomerID
"""


def latest_lines(orders: Dataset) -> Dataset:
    """Keep each customer's highest line, or the later of equals. The others are superseded."""
    folder = orders.work_folder.staging
    with Spilling(folder) as engine:
        found = engine.query(_LATEST_POSITIONS, orders.batches(["CustomerID", "OrderLineID"]))
    positions = np.sort(found["latest"].to_numpy())
    parts, issues, start = [], [], 0
    for batch in orders.batches():
        is_earlier = np.ones(len(batch), bool)
        first, last = positions.searchsorted([start, start + len(batch)])
        is_earlier[positions[first:last] - start] = False
        start += len(batch)
        latest = batch.filter(~is_earlier).rename_columns({"CustomerID": "SourceID"})
        parts += stage_rows(
            folder, to_frame(latest.select([*CUSTOMERS.columns, *ORIGIN])), CUSTOMERS
        )
        earlier = to_frame(batch.select([SOURCE]).filter(is_earlier))
        issues.append(counted_entries(earlier, "OrderLineID", "not_the_latest_line", SUPERSEDED))
    superseded = orders.stage_issues(_by_file(all_entries(issues)))
    return orders.with_parts(CUSTOMERS, parts, superseded, action="customers")


def _by_file(issues: pd.DataFrame) -> pd.DataFrame:
    """Make one entry of those of a file's batches."""
    rows = issues.groupby("source")["rows"].transform("sum")
    return issues.assign(rows=rows).drop_duplicates("source")
