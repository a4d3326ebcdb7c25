"""Total trips and fares by vendor, a few days at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather import INTEGER, DataError, Dataset
from crime_weather.flows.taxi import pairing
from crime_weather.flows.taxi.schema import VENDOR_TOTALS
from crime_weather.toolkit import ISSUES, Part, stage_rows, to_frame, to_table, write_part

# Trips and fares together. It bounds the memory that pairing takes, however many months there are.
ROWS_AT_A_TIME = 1_500_000
_NO_DAY = 2**31 - 1

# Some rows of a part: where they start, and how many there are.
Stretch = tuple[Part, int, int]


@dataclass
class Slimmed:
    part: Part
    rows_by_day: dict[int, int]


@dataclass
class PairedDays:
    sums: Part
    trip_issues: list[Part]
    fare_issues: list[Part]


def total_by_vendor(trips: Dataset, fares: Dataset) -> Dataset:
    """Pair trips with fares, and sum the pairs. The rows of both are accounted for."""
    slim_trips = _slim_all(trips, pairing.TRIP_MEASURES)
    slim_fares = _slim_all(fares, pairing.FARE_MEASURES)
    tasks = [
        partial(_pair, _stretches(slim_trips, days), _stretches(slim_fares, days))
        for days in _runs_of_days(slim_trips + slim_fares)
    ]
    paired = trips.work_folder.run_cached(tasks, PairedDays, "Pairing trips with fares")
    sums = to_frame(pa.concat_tables(days.sums.read() for days in paired))
    if sums.empty:
        raise DataError(
            f"No trip in {trips.metadata['files']} has a fare in {fares.metadata['files']}. "
            "Get both for the same month."
        )
    totals = stage_rows(trips.work_folder.staging, pairing.vendor_totals(sums), VENDOR_TOTALS)
    account = partial(Dataset.with_parts, used=int(sums["pairs"].sum()), action="paired")
    trip_issues = [part for days in paired for part in days.trip_issues]
    fare_issues = [part for days in paired for part in days.fare_issues]
    return account(trips, VENDOR_TOTALS, totals, trip_issues).with_inputs(
        account(fares, fares.schema, [], fare_issues)
    )


def _slim_all(given: Dataset, measures: list[str]) -> list[Slimmed]:
    tasks = [partial(_slim, part, measures) for part in given.parts]
    return given.work_folder.run_cached(tasks, Slimmed, f"Sorting {given.schema.name} by day")


def _slim(part: Part, measures: list[str], folder: Path) -> Slimmed:
    rows = to_table(pairing.slim(to_frame(part.read()), measures))
    days = pc.value_counts(rows["day"].cast(INTEGER).fill_null(_NO_DAY)).to_pylist()
    return Slimmed(write_part(folder, rows), {day["values"]: day["counts"] for day in days})


def _runs_of_days(slimmed: list[Slimmed]) -> Iterator[range]:
    rows_by_day: Counter[int] = Counter()
    for each in slimmed:
        rows_by_day.update(each.rows_by_day)
    first, rows = min(rows_by_day), 0
    for day, count in sorted(rows_by_day.items()):
        if rows and rows + count > ROWS_AT_A_TIME:
            yield range(first, day)
            first, rows = day, 0
        rows += count
    yield range(first, _NO_DAY + 1)


def _stretches(slimmed: list[Slimmed], days: range) -> list[Stretch]:
    stretches = []
    for each in slimmed:
        if length := sum(rows for day, rows in each.rows_by_day.items() if day in days):
            start = sum(rows for day, rows in each.rows_by_day.items() if day < days.start)
            stretches.append((each.part, start, length))
    # An empty stretch still gives the columns.
    return stretches or [(slimmed[0].part, 0, 0)]


def _pair(trips: list[Stretch], fares: list[Stretch], folder: Path) -> PairedDays:
    def rows(stretches: list[Stretch]) -> pd.DataFrame:
        pieces = (part.read().slice(start, length) for part, start, length in stretches)
        return to_frame(pa.concat_tables(pieces))

    paired = pairing.pair(rows(trips), rows(fares))
    return PairedDays(
        write_part(folder, to_table(paired.sums)),
        stage_rows(folder, paired.trip_issues, ISSUES),
        stage_rows(folder, paired.fare_issues, ISSUES),
    )
