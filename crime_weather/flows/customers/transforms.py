"""Cleans order lines, and finds what their customers' values change."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather import Cleaned, Cleaner, Schema
from crime_weather.flows.customers.schema import ATTRIBUTES
from crime_weather.toolkit import (
    ROW,
    SOURCE,
    excerpt,
    parse_code,
    parse_key,
    parse_moments,
    per_distinct,
    to_array,
    to_frame,
    to_mask,
    to_table,
)


@dataclass(frozen=True)
class Differences:
    """For each incoming customer, what its values are beside those that are stored."""

    new: np.ndarray
    differs: np.ndarray
    outdated: np.ndarray
    # The customer's current row. Null where there is none.
    positions: pa.Array

    @property
    def changed(self) -> np.ndarray:
        return self.differs & ~self.outdated


def clean_orders(text: pd.DataFrame, schema: Schema, day_first: bool, today: date) -> Cleaned:
    @per_distinct
    def parse_birthday(spelled: pa.Array) -> pa.Array:
        """A year of two digits is the latest such year that is not in the future."""
        days = parse_moments(spelled, day_first).day
        short = pc.invert(pc.match_substring_regex(spelled, r"\d{4}"))
        early = pc.and_(short, pc.greater(days, today)).fill_null(False)
        moved = [day.replace(year=day.year - 100) for day in days.filter(early).to_pylist()]
        return pc.replace_with_mask(days, early, pa.array(moved, days.type))

    parsers = {"CustomerID": parse_key, "PostCode": parse_code, "DateOfBirth": parse_birthday}
    batch = Cleaner(text, schema, day_first, parsers)
    unborn = pc.greater(batch.values["DateOfBirth"], today)
    batch.null(to_mask(unborn), "DateOfBirth", "in_the_future")
    return batch.finish()


def compare(incoming: pd.DataFrame, current: pd.DataFrame, lines: pd.DataFrame) -> Differences:
    """`lines` has the highest order line that each customer has had so far, where that is known."""

    def positions_in(rows: pd.DataFrame) -> pa.Array:
        return pc.index_in(to_array(incoming["SourceID"]), to_array(rows["SourceID"]))

    positions = positions_in(current)
    known = to_mask(positions.is_valid())
    highest = to_array(lines["OrderLineID"]).take(positions_in(lines))
    outdated = known & to_mask(pc.less(to_array(incoming["OrderLineID"]), highest))
    differs = np.zeros(len(incoming), bool)
    for name in ATTRIBUTES:
        now, before = to_array(incoming[name]), to_array(current[name]).take(positions)
        differs |= to_mask(
            pc.not_equal(now, before).fill_null(pc.xor(now.is_null(), before.is_null()))
        )
    return Differences(~known, known & differs, outdated, positions)


def cut_values(
    old: pd.DataFrame, new: pd.DataFrame, open_ends: Mapping[tuple[str, int], str]
) -> list[str]:
    """Say which changes are only the start of a stored value, at the very end of a file."""
    found = []
    for (source, row), name in open_ends.items():
        for at in new.index[(new[SOURCE].astype(str) == source) & (new[ROW] == row)]:
            before, now = (
                str(v) if pd.notna(v := rows.get(name, {}).get(at)) else "" for rows in (old, new)
            )
            if before != now and before.startswith(now):
                found.append(
                    f"change {name} from {excerpt(before)} to {excerpt(now)}, where {source} ends "
                    "without a line break, as a cut download does"
                )
    return found


def with_lines(lines: pd.DataFrame, loaded: pd.DataFrame) -> pd.DataFrame:
    """The side table after a load. A customer who got no new key keeps the old one."""
    ids = to_array(lines["SourceID"])
    before = to_array(lines["CustomerKey"]).take(pc.index_in(to_array(loaded["SourceID"]), ids))
    keys = pc.coalesce(to_array(loaded["CustomerKey"]), before)
    updated = to_table(loaded[["SourceID", "OrderLineID"]]).append_column("CustomerKey", keys)
    others = to_table(lines).filter(pc.invert(pc.is_in(ids, to_array(loaded["SourceID"]))))
    return to_frame(pa.concat_tables([others, updated]))
