"""From trips and fares to `dbo.TaxiVendorTotals`, a few days at a time."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.flows.outcome import Outcome
from crime_weather.flows.taxi import pairing
from crime_weather.flows.taxi.inputs import read_fares, read_trips
from crime_weather.flows.taxi.schema import VENDOR_TOTALS, VENDOR_TOTALS_ISSUES
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_frame, to_table
from crime_weather.lib.row_counts import RowCounts
from crime_weather.lib.schema import INTEGER
from crime_weather.lib.wording import counted
from crime_weather.staging import Manifest, Part, Stage, Staged, digest
from crime_weather.steps.cache import Cache, made_from, stage_issues, stage_rows
from crime_weather.steps.inputs import Input
from crime_weather.steps.publishing import publish_accounted, staged_content, tally
from crime_weather.workspace import Workspace

# Trips and fares together. It bounds the memory that pairing takes, however many months there are.
ROWS_AT_A_TIME = 1_500_000
_NO_DAY = 2**31 - 1

# Some rows of a part: where they start, and how many there are.
Stretch = tuple[Part, int, int]


class Slimmed(Staged):
    rows_by_day: dict[int, int]


class PairedDays(Staged):
    trip_issues: list[Part]
    fare_issues: list[Part]


def taxi_vendor_totals(workspace: Workspace, asset: str) -> Outcome:
    """Trips joined to fares and summed by vendor, published as `dbo.TaxiVendorTotals`."""
    trips, fares = read_trips(workspace), read_fares(workspace)
    cache = Cache(workspace, asset)
    stage = cache.stage
    slim_trips = _slim_all(cache, trips, pairing.TRIP_MEASURES)
    slim_fares = _slim_all(cache, fares, pairing.FARE_MEASURES)
    jobs = {}
    for days in _runs_of_days(slim_trips + slim_fares):
        sides = _stretches(slim_trips, days), _stretches(slim_fares, days)
        jobs[digest(sides)] = partial(_pair, *sides)
    paired = cache.compute(jobs, PairedDays, "Pairing trips with fares")

    sums = to_frame(stage.read_all([days.parts[0] for days in paired]))
    if sums.empty:
        raise DataError(
            f"No trip in {trips.files} has a fare in {fares.files}. Get both for the same month."
        )
    trip_issues = trips.clean.issues + [part for days in paired for part in days.trip_issues]
    fare_issues = fares.clean.issues + [part for days in paired for part in days.fare_issues]
    totals = stage_rows(stage, digest(list(jobs)), pairing.vendor_totals(sums), VENDOR_TOTALS)
    staged = Staged(parts=totals, issues=trip_issues + fare_issues)
    manifest = cache.finish(Manifest, **made_from([trips.clean, fares.clean], staged))
    of_trips, of_fares = (
        RowCounts.of(
            given.raw.rows, int(sums["pairs"].sum()), tally(stage, issues), "paired"
        ).assert_balanced()
        for given, issues in [(trips, trip_issues), (fares, fare_issues)]
    )
    published = publish_accounted(
        workspace,
        manifest,
        of_trips,
        staged_content(stage, VENDOR_TOTALS, totals, guard="records"),
        staged_content(stage, VENDOR_TOTALS_ISSUES, manifest.issues),
    )
    unmatched = None
    if of_trips.unmatched or of_fares.unmatched:
        unmatched = (
            f"The totals leave out {counted(of_trips.unmatched, 'trip')} with no fare and "
            f"{counted(of_fares.unmatched, 'fare')} with no trip."
        )
    return Outcome(
        manifest, VENDOR_TOTALS, published, [trips, fares], [of_trips, of_fares], unmatched
    )


def _slim_all(cache: Cache, given: Input, measures: list[str]) -> list[Slimmed]:
    jobs = {digest("slim", part): partial(_slim, part, measures) for part in given.clean.parts}
    return cache.compute(jobs, Slimmed, f"Sorting {given.schema.name} by day")


def _slim(part: Part, measures: list[str], stage: Stage, key: str) -> Slimmed:
    rows = to_table(pairing.slim(to_frame(stage.read(part)), measures))
    days = pc.value_counts(rows["day"].cast(INTEGER).fill_null(_NO_DAY)).to_pylist()
    return Slimmed(
        parts=[stage.write(key, rows)], rows_by_day={day["values"]: day["counts"] for day in days}
    )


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
            stretches.append((each.parts[0], start, length))
    # An empty stretch still gives the columns.
    return stretches or [(slimmed[0].parts[0], 0, 0)]


def _pair(trips: list[Stretch], fares: list[Stretch], stage: Stage, key: str) -> PairedDays:
    def rows(stretches: list[Stretch]) -> pd.DataFrame:
        pieces = (stage.read(part).slice(start, length) for part, start, length in stretches)
        return to_frame(pa.concat_tables(pieces))

    paired = pairing.pair(rows(trips), rows(fares))
    trip_issues = stage_issues(stage, f"{key}-trips", paired.trip_issues)
    fare_issues = stage_issues(stage, f"{key}-fares", paired.fare_issues)
    return PairedDays(
        parts=[stage.write(key, to_table(paired.sums))],
        issues=trip_issues + fare_issues,
        trip_issues=trip_issues,
        fare_issues=fare_issues,
    )
