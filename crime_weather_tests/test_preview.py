"""`crime-weather preview`"""

import os
import re
from collections import Counter
from datetime import date
from unittest import mock

import pyarrow as pa
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from crime_weather.cli import commands
from crime_weather.lib.errors import DataError
from crime_weather.lib.profile import describe_columns, profile_batch
from crime_weather_tests.project import ALL_ASSETS
from crime_weather_tests.rows import as_csv, crime, crimes

FLOW_ASSETS = ["taxi_trips", "taxi_vendor_totals", "full_wait_times", "dim_customer", "average_age"]


def preview(project, *arguments):
    """The output, with each run of spaces as one."""
    with mock.patch.dict(os.environ, project.variables() | {"COLUMNS": "500"}):
        result = CliRunner().invoke(commands, ["preview", *arguments], catch_exceptions=False)
    return re.sub(" +", " ", result.output)


@pytest.mark.parametrize("asset", [*ALL_ASSETS, *FLOW_ASSETS])
def test_any_asset_of_the_sample_and_nothing_is_left_behind(project, asset):
    project.settings = {}
    assert "──" in preview(project, asset)
    assert not (project.folder / "data").exists()
    assert "The columns, over" in preview(project, asset, "--profile")
    assert {path.name for path in project.folder.glob("data/**/*")} <= {"output", "run.lock"}


def test_rows_types_and_what_the_rules_did(project):
    hostile = "[red]\x1b[2J"
    rows = [crime(1, Block=hostile), crime(2, Date="?"), crime(3, Ward="99"), crime(4, Ward="0")]
    project.write("crime.csv", rows)
    output = preview(project, "crime_weather_merged", "--rows", "2")
    assert "bigint text date text" in output
    assert re.findall(r"JF\d", output) == ["JF1", "JF3"]
    assert "[red]\\x1b[2J" in output
    assert "crime.csv 2 rejected unreadable Date ?" in output
    assert "crime.csv 3 nulled outside_1_to_50 Ward 99" in output
    assert "crime.csv 4" not in output
    assert "nulled outside_1_to_50 Ward 2" in output
    assert "nulled outside_1_to_50 Ward 2" in preview(project, "daily_crime_weather")


def test_a_folder_of_small_files(project):
    for number in range(1, 4):
        project.write(f"in/{number}.csv", [crime(number)])
    assert "JF3" in preview(project, "formatted_crime", "--crime", "in")


def test_only_a_profile_reads_to_the_end(project):
    project.write("crime.csv", as_csv(crimes(20_000))[:-30])
    assert "JF1" in preview(project, "formatted_crime")
    with pytest.raises(DataError, match="ends in the middle"):
        preview(project, "formatted_crime", "--profile")


def test_it_reads_on_until_a_row_has_weather(project):
    project.write("crime.csv", [*crimes(15_000, day=date(2010, 1, 20)), crime(90_000)])
    assert "JF90000" in preview(project, "crime_weather_merged")


def test_it_does_not_wait_for_a_run_or_disturb_its_staging(project):
    project.write("crime.csv", crimes(3))
    project.materialize()
    with project.holding_the_work_folder():
        project.write("other.csv", crimes(1, first=7))
        assert "JF7" in preview(project, "crime_weather_merged", "--crime", "other.csv")
    assert project.materialize("daily_crime_weather").success


def test_the_profile(project):
    project.write("crime.csv", [crime(1, Ward="7"), crime(2, Ward=""), *crimes(2, first=3)])
    output = preview(project, "formatted_crime", "--profile")
    assert "Ward integer 1 2 7 42" in output
    assert "Ward 42 2" in output


def test_a_profile_whose_counts_wait_on_disk_holds_none_of_them(tmp_path):
    before = pa.total_allocated_bytes()
    tables = (pa.table({"n": range(start, start + 100_001)}) for start in (0, 100_000))
    batches = [profile_batch(table, folder=tmp_path) for table in tables]
    assert pa.total_allocated_bytes() - before < 100_000
    (column,) = describe_columns(batches, tmp_path)
    assert (column.distinct, column.commonest) == (200_001, [(100_000, 2)])


def test_an_unknown_asset_lists_the_known(project):
    with pytest.raises(DataError, match=r"no asset merged.*crime_weather_merged.*taxi_trips"):
        preview(project, "merged")


@given(st.lists(st.lists(st.none() | st.integers(0, 6)), min_size=1))
def test_a_profile_does_not_depend_on_the_batches(batches):
    tables = (pa.table({"n": pa.array(batch, pa.int64())}) for batch in batches)
    (column,) = describe_columns([profile_batch(table) for table in tables])
    counts = Counter(value for batch in batches for value in batch)
    assert column.nulls == counts.pop(None, 0)
    assert column.distinct == len(counts)
    assert (column.lowest, column.highest) == (min(counts, default=None), max(counts, default=None))
    in_order = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    assert column.commonest == [pair for pair in in_order[:3] if pair[1] > 1]


def test_a_letter_that_the_terminal_lacks_is_spelled_out(project, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    project.write("crime.csv", [crime(1, Description="CAFÉ")])
    code, output = project.command("preview", "formatted_crime")
    assert (code, r"CAF\xc9" in output) == (0, True), output
