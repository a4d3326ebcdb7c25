"""Have the database reduce the merged rows to what the report needs, so that few of them travel."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import time
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from crime_weather.defs.crime.schema import LATITUDES, LONGITUDES
from crime_weather.lib.frames import to_frame
from crime_weather.lib.profile import ColumnProfile, describe_columns, profile_batch
from crime_weather.lib.schema import BIGINT, BOOLEAN, DATE, TEXT

MAP_CELLS = 100  # Along each side.
MOST_DISTINCT = 5_000
PROFILED_ROWS = 20_000
# SQL Server takes 2,100 parameters in a statement.
_MOST_PROFILED_DAYS = 1_000

Query = sa.Select[*tuple[Any, ...]]
# Runs a query, and returns its rows under the given names and types.
Read = Callable[[Query, pa.Schema], pa.Table]


@dataclass(frozen=True)
class Summary:
    """The merged table in brief."""

    # The crimes of each date, with a column for each type.
    by_type: pd.DataFrame
    # The `crimes` of each `Date` and `hour`, and how many of them are `at_midnight` exactly.
    by_hour: pd.DataFrame
    # South to north, by west to east.
    by_place: np.ndarray
    profile: list[ColumnProfile]
    rows: int
    profiled_rows: int


def count_days(read: Read, merged: sa.Table) -> pd.DataFrame:
    """Count each day's crimes, arrests and domestic crimes."""
    flagged = (
        sa.func.sum(sa.case((flag == sa.true(), 1), (flag == sa.false(), 0)))
        for flag in (merged.c.Arrest, merged.c.Domestic)
    )
    query = sa.select(merged.c.Date, sa.func.count(), *flagged).group_by(merged.c.Date)
    return to_frame(read(query, _layout("crimes", "arrests", "domestic", Date=DATE)))


def count_types(read: Read, merged: sa.Table) -> pd.DataFrame:
    """Count each day's crimes, with a column for each type."""
    keys = merged.c.Date, merged.c["Primary Type"]
    query = sa.select(*keys, sa.func.count()).group_by(*keys)
    counts = read(query, _layout("crimes", Date=DATE, type=TEXT)).to_pandas(date_as_object=False)
    return counts.set_index(["Date", "type"])["crimes"].unstack(fill_value=0)


def summarize(read: Read, merged: sa.Table, layout: pa.Schema) -> Summary:
    """Return all that the page shows of the merged rows. `layout` has the columns to profile."""
    by_type = count_types(read, merged)
    by_day = by_type.sum(axis=1)
    some_rows = read(_some_days(merged, layout.names, by_day), layout)
    profile = describe_columns([profile_batch(some_rows, MOST_DISTINCT)])
    if len(some_rows) < by_day.sum():
        profile = _made_exact(read, merged, layout, profile)
    by_hour, by_place = _count_hours(read, merged), _count_places(read, merged)
    return Summary(by_type, by_hour, by_place, profile, int(by_day.sum()), len(some_rows))


def _count_hours(read: Read, merged: sa.Table) -> pd.DataFrame:
    """Count by date, since each database numbers the weekdays in its own way."""
    clock = merged.c["Time of Crime"]
    keys = merged.c.Date, sa.cast(sa.extract("hour", clock), sa.Integer)
    at_midnight = sa.func.count(sa.case((clock == time(0), 1)))
    query = sa.select(*keys, sa.func.count(), at_midnight).where(clock.is_not(None)).group_by(*keys)
    layout = _layout("hour", "crimes", "at_midnight", Date=DATE)
    return read(query, layout).to_pandas(date_as_object=False)


def _count_places(read: Read, merged: sa.Table) -> np.ndarray:
    def cell(degrees: sa.Column[Any], lowest: float, highest: float) -> sa.Label[int]:
        exact = (degrees - lowest) * (MAP_CELLS / (highest - lowest))
        return sa.cast(sa.func.floor(exact), sa.Integer).label(degrees.name)

    # A subquery, since a server does not take two expressions with parameters for the same one.
    cells = sa.select(cell(merged.c.Latitude, *LATITUDES), cell(merged.c.Longitude, *LONGITUDES))
    north, east = cells.subquery().c
    query = sa.select(north, east, sa.func.count()).group_by(north, east)
    *place, crimes = read(query, _layout("north", "east", "crimes")).drop_null().columns
    counts = np.zeros((MAP_CELLS, MAP_CELLS), int)
    np.add.at(counts, tuple(np.clip(place, 0, MAP_CELLS - 1).astype(int)), crimes.to_numpy())
    return counts


def _some_days(merged: sa.Table, names: list[str], by_day: pd.Series) -> Query:
    """Select about `PROFILED_ROWS`: whole days, spread evenly from the first to the last."""
    query = sa.select(*(merged.c[name] for name in names))
    if by_day.sum() > PROFILED_ROWS:
        wanted = np.clip(PROFILED_ROWS / by_day.mean(), 2, _MOST_PROFILED_DAYS)
        chosen = np.linspace(0, len(by_day) - 1, int(wanted)).round().astype(int)
        query = query.where(merged.c.Date.in_(by_day.index[chosen].date.tolist()))
    return query


def _made_exact(
    read: Read, merged: sa.Table, layout: pa.Schema, profile: list[ColumnProfile]
) -> list[ColumnProfile]:
    """Take from all rows what one scan gives cheaply: the nulls, and ranges that are not text."""
    wanted: dict[tuple[str, str], tuple[sa.ColumnElement[Any], pa.DataType]] = {}
    for field in layout:
        column = merged.c[field.name]
        wanted[field.name, "nulls"] = sa.func.count() - sa.func.count(column), BIGINT
        if field.type not in (TEXT, BOOLEAN):
            wanted[field.name, "lowest"] = sa.func.min(column), field.type
            wanted[field.name, "highest"] = sa.func.max(column), field.type
    query = sa.select(*(expression for expression, _ in wanted.values()))
    row = read(query, pa.schema({str(key): type for key, (_, type) in wanted.items()}))
    exact: dict[str, dict[str, Any]] = defaultdict(dict)
    for (name, figure), values in zip(wanted, row.columns, strict=True):
        exact[name][figure] = values[0].as_py()
    return [replace(column, **exact[column.name]) for column in profile]


def _layout(*numbers: str, **keys: pa.DataType) -> pa.Schema:
    return pa.schema(keys | dict.fromkeys(numbers, BIGINT))
