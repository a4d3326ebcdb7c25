"""Bad input stops the run with the file and the cause, and leaves every table as it was."""

from datetime import date

import pytest

from crime_weather_tests.rows import as_csv, crime, crimes, crimes_by_day, weather_days

GOOD_ROWS = crimes_by_day(days=120, each=2)
GOOD = as_csv(GOOD_ROWS)
NO_POINTS = as_csv(crimes(50, Description="SIMPLE", Location=""))
MIDDLE_LINE = GOOD.index("\n121,") + 1


BAD_FILES = {
    "empty": ("", "it is empty"),
    "header alone": (GOOD.splitlines()[0], "a header but no rows"),
    "error page": ("<!DOCTYPE html>\n<html><body>502 Bad Gateway</body></html>", "a web page"),
    "json": ('[{"date": "2022-07-20", "primary_type": "THEFT"}]', "JSON"),
    "cut in a row": (GOOD[: MIDDLE_LINE + 40], "row 121: the file ends in the middle"),
    "cut in the last field": (GOOD[:-8], "row 240: the file ends in the middle"),
    "cut at a line end": (GOOD[:MIDDLE_LINE], "lose 120 of its 240 rows"),
    "missing month": (
        [row for row in GOOD_ROWS if row["Date"][:2] != "09"],
        "2022-09-01 to 2022-09-30",
    ),
    "quote never closed": (NO_POINTS.replace("JF20,", '"JF20,'), "row 20: a stray quote"),
    "quote left open in the last field": (GOOD.replace(')"\n5,', ")\n5,"), "row 4: a stray quote"),
    "two quotes in one column": (
        NO_POINTS.replace("JF20,", '"JF20,').replace("JF30,", 'JF30",'),
        "row 20: a stray quote",
    ),
    "no required column": ([crime(without=["Date"])], "no column Date"),
    "many rejected": ([*GOOD_ROWS, *crimes(21, 900, Date="44762")], "21 of its 261 rows"),
    "many nulled": (
        crimes(21, Ward="x") + crimes(83, 22) + crimes(99, 200, Ward=""),
        "21 of the 104",
    ),
    "no dates in common": (crimes(5, day=date(2015, 1, 20)), "No crime has weather"),
    "all rejected": (crimes(2, Primary_Type=""), "every row was rejected"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_changes_nothing(project, case):
    content, cause = BAD_FILES[case]
    project.publish(GOOD, weather_days(120))
    before = project.tables()
    message = project.stops(content)
    assert "crime.csv" in message
    assert cause in message
    assert project.tables() == before


def test_dirt_at_the_limits_passes(project):
    account = project.publish(crimes(20, Date="?") + crimes(20, 21, Ward="x")).account
    assert (account.rejected, account.nulled) == (20, 20)
    account = project.publish(crimes(21, Date="?") + crimes(1029, 22)).account
    assert account.rejected == 21


def test_the_limits_hold_for_each_file_on_its_own(project):
    project.write("in/large.csv", crimes(2000))
    project.write("in/small.csv", crimes(30, 3000, Date="?"))
    assert project.stops(crime_source="in").startswith("small.csv: 30 of its 30 rows")


@pytest.mark.parametrize("source", ["nowhere.csv", "nowhere/*.csv"])
def test_a_missing_source_is_named(project, source):
    message = project.stops(crime_source=source)
    assert f"{source}: no such file" in message
    assert "CW_CRIME_SOURCE" in message


@pytest.mark.parametrize(
    ("setting", "value"),
    [("day_first", "sometimes"), ("temp_unit", "K"), ("encoding", "morse"), ("database_url", "x")],
)
def test_a_bad_setting_is_named(project, setting, value):
    assert f"CW_{setting.upper()}" in project.stops([crime()], **{setting: value})


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("duckdb:///weather.csv", "Name a file ending in .duckdb"),
        ("duckdb:///weather.csv/a.duckdb", "folder cannot be made"),
        ("postgresql://me:pa@localhost/word@127.0.0.1/db", "Write it as %40"),
    ],
)
def test_a_database_that_cannot_be_meant_is_refused(project, url, cause):
    assert cause in project.stops(crimes(1), database_url=url)
