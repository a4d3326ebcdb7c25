"""Total trips and fares by vendor, a few days at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather import BIGINT, INTEGER, DataError, Dataset
from crime_weather.flows.taxi import pairing
from crime_weather.flows.taxi.schema import KEY, VENDOR_TOTALS
from crime_weather.toolkit import (
    HASH,
    ORIGIN,
    Part,
    decoded,
    stage_rows,
    to_frame,
    to_table,
    write_part,
)

# Trips and fares together. It bounds the memory that pairing takes, however many months there are.
ROWS_AT_A_TIME = 3_000_000
_NO_DAY = 2**31 - 1


@dataclass
class Keys:
    """The keys of a part's rows in order of their days, each with its row's position."""

    part: Part
    rows_by_day: dict[int, int]


class Stretch(NamedTuple):
    """The keys that a part has for some days."""

    rows: Part
    # The position of the part's first row in its dataset.
    first: int
    keys: Part
    start: int
    length: int


@dataclass
class LeftOut:
    # Each has one part for the trips, and one for the fares.
    positions: list[Part]
    issues: list[Part]


def total_by_vendor(trips: Dataset, fares: Dataset) -> Dataset:
    """Pair trips with fares, and sum the pairs. The rows of both are accounted for."""
    trip_keys, fare_keys = _all_keys(trips), _all_keys(fares)
    tasks = [
        partial(_pair, _stretches(trips, trip_keys, days), _stretches(fares, fare_keys, days))
        for days in _runs_of_days(trip_keys + fare_keys)
    ]
    left_out = trips.work_folder.run_cached(tasks, LeftOut, "Pairing trips with fares")
    trips, fares = _without(trips, left_out, 0), _without(fares, left_out, 1)
    if not trips.rows:
        raise DataError(
            f"No trip in {trips.metadata['files']} has a fare in {fares.metadata['files']}. "
            "Get both for the same month."
        )
    sides = (trips, pairing.TRIP_MEASURES), (fares, pairing.FARE_MEASURES)
    sums = [partial(_sum, part, measures) for rows, measures in sides for part in rows.parts]
    summed = trips.work_folder.run_cached(sums, Part, "Adding up")
    totals = pairing.vendor_totals(part.read() for part in summed)
    parts = stage_rows(trips.work_folder.staging, totals, VENDOR_TOTALS)
    account = partial(Dataset.with_parts, used=trips.rows, action="paired")
    return account(trips, VENDOR_TOTALS, parts).with_inputs(account(fares, fares.schema, []))


def _all_keys(given: Dataset) -> list[Keys]:
    tasks = [partial(_keys, part) for part in given.parts]
    return given.work_folder.run_cached(tasks, Keys, f"Sorting {given.schema.name} by day")


def _keys(part: Part, folder: Path) -> Keys:
    positions = pa.array(np.arange(part.rows, dtype=np.int32))
    rows = part.read(list(KEY), encoded=True).append_column("position", positions)
    keys = pairing.by_day(rows, ["position"])
    days = pc.value_counts(keys["day"].cast(INTEGER).fill_null(_NO_DAY)).to_pylist()
    rows_by_day = {day["values"]: day["counts"] for day in days}
    return Keys(write_part(folder, keys.drop_columns("day")), rows_by_day)


def _runs_of_days(keys: list[Keys]) -> Iterator[range]:
    rows_by_day: Counter[int] = Counter()
    for each in keys:
        rows_by_day.update(each.rows_by_day)
    first, rows = min(rows_by_day), 0
    for day, count in sorted(rows_by_day.items()):
        if rows and rows + count > ROWS_AT_A_TIME:
            yield range(first, day)
            first, rows = day, 0
        rows += count
    yield range(first, _NO_DAY + 1)


def _stretches(given: Dataset, keys: list[Keys], days: range) -> list[Stretch]:
    stretches, firsts = [], accumulate((part.rows for part in given.parts), initial=0)
    for part, first, each in zip(given.parts, firsts, keys, strict=False):
        length = sum(rows for day, rows in each.rows_by_day.items() if day in days)
        start = sum(rows for day, rows in each.rows_by_day.items() if day < days.start)
        stretches.append(Stretch(part, first, each.part, start, length))
    # An empty stretch still gives the columns.
    return [stretch for stretch in stretches if stretch.length] or stretches[:1]


def _pair(trips: list[Stretch], fares: list[Stretch], folder: Path) -> LeftOut:
    keys = [
        pa.concat_tables(each.keys.read().slice(each.start, each.length) for each in side)
        for side in (trips, fares)
    ]
    odd = pairing.odd_keys(*(side["key"].to_numpy() for side in keys))
    found = pairing.left_out(_odd_rows(trips, keys[0], odd), _odd_rows(fares, keys[1], odd))
    positions, issues = ([write_part(folder, to_table(side[n])) for side in found] for n in (0, 1))
    return LeftOut(positions, issues)


def _odd_rows(stretches: list[Stretch], keys: pa.Table, odd: np.ndarray) -> pd.DataFrame:
    is_odd, start = pc.is_in(keys["key"], pa.array(odd)), 0
    rows: list[pa.Table] = []
    for each in stretches:
        span = slice(start, start := start + each.length)
        positions = keys["position"][span].filter(is_odd[span]).cast(BIGINT)
        if len(positions) or not rows:
            taken = each.rows.read([*KEY, *ORIGIN, HASH], encoded=True).take(positions)
            taken = taken.append_column("position", pc.add(positions, each.first))
            rows.append(decoded(taken, but=ORIGIN))
    return to_frame(pairing.by_day(pa.concat_tables(rows), [*ORIGIN, HASH, "position"]))


def _without(given: Dataset, left_out: list[LeftOut], side: int) -> Dataset:
    marks = np.zeros(given.rows, bool)
    for days in left_out:
        marks[days.positions[side].read()["position"].to_numpy()] = True
    issues = pa.concat_tables(days.issues[side].read() for days in left_out)
    return given.without(marks, to_frame(issues))


def _sum(part: Part, measures: list[str], folder: Path) -> Part:
    rows = part.read(["vendor_id", *measures], encoded=True)
    return write_part(folder, pairing.add_up(pairing.in_steps(rows)))
