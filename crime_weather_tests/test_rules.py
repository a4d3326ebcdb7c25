"""The cleansing rules for crimes, one example at a time."""

from datetime import date, datetime, time
from decimal import Decimal

import pytest

from crime_weather_tests.rows import DAY, crime, crimes, weather


def test_a_clean_crime_in_full(project):
    project.publish([crime(7)], [weather(tempmax="30.005", tempmin="19.994", temp="25")])
    assert [list(row.items()) for row in project.merged()] == [
        [
            ("ID", 7),
            ("Case Number", "JF7"),
            ("Date", DAY),
            ("Block", "001XX N MADE UP ST"),
            ("IUCR", "0486"),
            ("Primary Type", "BATTERY"),
            ("Description", "SIMPLE, NO INJURY"),
            ("Location Description", "STREET"),
            ("Arrest", True),
            ("Domestic", False),
            ("Beat", 111),
            ("District", 1),
            ("Ward", 42),
            ("Community Area", 32),
            ("Year", 2022),
            ("Updated On", datetime(2022, 7, 27, 16, 50)),
            ("Latitude", 41.881),
            ("Longitude", -87.627),
            ("Location", "(41.881, -87.627)"),
            ("Day", 20),
            ("Month", 7),
            ("Time of Crime", time(15, 39)),
            ("name", "Chicago, IL"),
            ("datetime", DAY),
            ("tempmax", Decimal("30.01")),
            ("tempmin", Decimal("19.99")),
            ("temp", Decimal("25.00")),
            ("conditions", "Clear"),
            ("Weather_Description", "Sunny."),
            ("temp_unit", "C"),
        ]
    ]
    types = {
        c["column_name"]: c["column_type"] for c in project.sql("DESCRIBE dbo.CrimeWeatherMerged")
    }
    assert [types[name] for name in ("ID", "Ward", "Latitude", "temp", "Updated On")] == [
        "BIGINT", "INTEGER", "DOUBLE", "DECIMAL(10,2)", "TIMESTAMP",
    ]  # fmt: skip
    assert project.issues() == []


def test_rejected_rows_are_noted_once_with_their_place(project):
    merge = project.publish(
        [
            crime(1),
            "",
            "2,too few",
            crime(3, Date="soon", Ward="99"),
            "   ",
            crime(4, Date=""),
            crime(5, Date="12/31/2000 11:59:00 PM"),
            crime(6, Date="07/20/2199 01:00:00 AM"),
            crime(7, Date="02/30/2022 01:00:00 AM"),
            crime(8, Primary_Type=" "),
            crime(ID=""),
            crime(ID="1.2E+07", Primary_Type=""),
            "," * 21,
            "11" + ",x" * 22,
        ]
    )
    assert project.issues("row", "column", "value", "rule") == [
        (2, None, "2,too few", "wrong_field_count"),
        (3, "Date", "soon", "unreadable"),
        (4, "Date", None, "blank"),
        (5, "Date", "12/31/2000 11:59:00 PM", "before_2001"),
        (6, "Date", "07/20/2199 01:00:00 AM", "after_tomorrow"),
        (7, "Date", "02/30/2022 01:00:00 AM", "unreadable"),
        (8, "Primary Type", None, "blank"),
        (9, "ID", None, "blank"),
        (10, "ID", "1.2E+07", "unreadable"),
        (11, None, "11" + ",x" * 22, "wrong_field_count"),
    ]
    assert set(project.issues("source", "action", "rows")) == {("crime.csv", "rejected", 1)}
    assert (merge.account.read, merge.account.published, merge.account.rejected) == (11, 1, 10)


@pytest.mark.parametrize(
    ("column", "value", "rule"),
    [
        ("Ward", "51", "outside_1_to_50"),
        ("Community Area", "0", "outside_1_to_77"),
        ("Beat", "1.9", "unreadable"),
        ("Arrest", "maybe", "unreadable"),
        ("Updated On", "later", "unreadable"),
        ("IUCR", "12345", "not_four_characters"),
        ("Latitude", "north", "unreadable"),
    ],
)
def test_a_bad_optional_value_is_nulled_and_its_row_stays(project, column, value, rule):
    project.publish([crime(1), crime(2, **{column: value})])
    assert [row[column] is None for row in project.merged()] == [False, True]
    assert project.issues() == [(2, column, value, rule, "nulled")]


@pytest.mark.parametrize("point", [("36.6", "-87.6"), ("41.9", "-91.7"), ("0", "0")])
def test_a_point_outside_chicago_loses_both_coordinates(project, point):
    project.publish([crime(Latitude=point[0], Longitude=point[1])])
    (row,) = project.merged()
    assert (row["Latitude"], row["Longitude"], row["Location"]) == (None, None, None)
    assert project.issues("column", "value") == [("Latitude", point[0]), ("Longitude", point[1])]


def test_tidying_makes_no_entry(project):
    project.publish(
        [
            crime(1, Primary_Type=" crim sexual assault ", IUCR="486", Ward="", Block=" A "),
            crime(2, Primary_Type="NON - CRIMINAL", IUCR="41A", Ward="NULL", Block="N/A", Year="1"),
            crime(3, Primary_Type="theft", IUCR="NaN", Ward=" 7 ", Block="", Latitude="42"),
        ]
    )
    columns = ("Primary Type", "IUCR", "Ward", "Block", "Year", "Location")
    assert [tuple(row[name] for name in columns) for row in project.merged()] == [
        ("CRIMINAL SEXUAL ASSAULT", "0486", None, "A", 2022, "(41.881, -87.627)"),
        ("NON-CRIMINAL", "041A", None, "N/A", 2022, "(41.881, -87.627)"),
        ("THEFT", None, 7, None, 2022, "(42.0, -87.627)"),
    ]
    assert project.issues() == []


def test_of_one_id_the_latest_update_stays_then_the_later_row(project):
    newer = "08/15/2022 01:00:00 AM"
    project.write(
        "in/10.csv", [crime(1, Block="old"), crime(2, Block="wins"), crime(3, Updated_On="")]
    )
    project.write(
        "in/2.csv", [crime(1, Block="wins", Updated_On=newer), crime(2), crime(3, Block="wins")]
    )
    project.publish(crime_source="in")
    assert [row["Block"] for row in project.merged()] == ["wins"] * 3
    assert project.issues("source", "row", "value", "action") == [
        ("10.csv", 1, "1", "superseded"),
        ("10.csv", 3, "3", "superseded"),
        ("2.csv", 2, "2", "superseded"),
    ]


def test_a_rejected_row_supersedes_nothing(project):
    project.publish([crime(1, Block="stays"), crime(1, Date="07/20/2199 01:00:00 AM")])
    assert [row["Block"] for row in project.merged()] == ["stays"]


def test_rows_without_an_id_give_way_only_to_an_id_or_a_later_file(project):
    def anonymous(case, block):
        return crime(without=["ID"], Case_Number=case, Block=block)

    project.write("in/1.csv", [crime(1, Case_Number="A", Block="A, with ID")])
    project.write(
        "in/2.csv",
        [anonymous(case, f"{case}, early") for case in ("A", "B", "C", "C", "")],
    )
    project.write("in/3.csv", [anonymous(case, f"{case}, late") for case in ("B", "B", "")])
    project.publish(crime_source="in")
    assert sorted(row["Block"] for row in project.merged()) == [
        ", early", ", late", "A, with ID", "B, late", "B, late", "C, early", "C, early",
    ]  # fmt: skip
    assert project.issues("source", "row", "value") == [("2.csv", 1, "A"), ("2.csv", 2, "B")]


def test_crimes_without_weather_get_one_entry_a_date(project):
    project.publish([crime(1), *crimes(3, first=2, day=date(2021, 1, 15))])
    assert project.issues("source", "row", "value", "action", "rows") == [
        ("crime.csv", None, "2021-01-15", "unmatched", 3)
    ]


def test_a_warm_work_folder_follows_the_calendar_like_a_cold_one(project):
    project.write("crime.csv", [crime(1), crime(2, date(2022, 7, 23)), crime(3, date(2022, 7, 24))])
    outcomes = []
    for day in (21, 22, 23, 24):
        project.today = date(2022, 7, day)
        account = project.publish().account
        outcomes.append((account.published, account.unmatched, account.rejected))
    assert outcomes == [(1, 0, 2), (1, 1, 1), (2, 1, 0), (3, 0, 0)]
