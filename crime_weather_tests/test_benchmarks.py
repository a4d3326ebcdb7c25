"""The benchmarks' own logic. Nothing here is timed."""

import csv
from datetime import date

from benchmarks.digests import digest
from benchmarks.measuring import Measurement
from benchmarks.multiplying import multiply
from benchmarks.race import Contender, run_race
from crime_weather_tests.rows import crimes


def test_a_contender_with_other_rows_is_not_counted(tmp_path):
    def contender(values):
        tables = lambda _: [digest(f"SELECT unnest({values}) AS n")]  # noqa: E731
        return Contender(values, lambda _: Measurement(1, 1), tables)

    race = [contender(values) for values in ("[1, 2]", "[2, 1]", "[1, 3]", "[1]", "['1', '2']")]
    faults = [result.fault for result in run_race(race, 2, tmp_path)]
    assert faults[:4] == ["", "", "made other rows (values)", "made other rows (1 rows, not 2)"]
    assert "columns" in faults[4]


def test_multiplied_rows_get_new_ids_and_days_and_keep_the_rest(project):
    target = project.folder / "crime.csv"
    multiply(project.write("small.csv", crimes(3)), target, 30, date(2022, 7, 21), days=5)
    rows = list(csv.DictReader(target.read_text().splitlines()))
    assert len({row["ID"] for row in rows}) == project.publish().account.published == 30
    assert {row["Date"] for row in rows} == {f"07/2{n}/2022 03:39:00 PM" for n in range(1, 6)}
    assert {row["Description"] for row in rows} == {"SIMPLE, NO INJURY"}
