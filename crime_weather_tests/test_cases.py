"""The made-up files in `cases/`, which have the shapes of files that people really have."""

from collections import Counter
from datetime import date, time
from decimal import Decimal
from pathlib import Path

import pytest

CASES = Path(__file__).parent / "cases"
TIMES = [time(0), time(0, 30), time(3, 15), time(12), time(17, 20), time(23, 45)]


@pytest.fixture(autouse=True)
def _base_files(project):
    project.settings["crime_source"] = CASES / "july_crime.csv"
    project.settings["weather_source"] = CASES / "july_weather.csv"


def published(project, **settings):
    project.publish(**settings)
    return project.merged()


def total(rows, name):
    return round(sum(row[name] or 0 for row in rows), 2)


def assert_base_crimes(rows):
    assert Counter(row["Date"] for row in rows) == {date(2022, 7, day): 3 for day in range(13, 23)}
    assert Counter(row["Time of Crime"] for row in rows) == dict.fromkeys(TIMES, 5)
    assert Counter(row["Arrest"] for row in rows) == {True: 6, False: 24}


@pytest.mark.parametrize(
    "case",
    [
        *("july_crime.csv", "split_date_time.csv", "split_midnight_date.csv", "zone_cdt.csv"),
        *("spark_parts", "spark_by_arrest", "spark_by_arrest/**"),
    ],
)
def test_the_base_crimes(project, case):
    assert_base_crimes(published(project, crime_source=CASES / case))


@pytest.mark.parametrize(
    ("case", "setting", "value"),
    [
        ("bigquery_no_key.csv", "times_are_utc", "0"),
        ("readr_z.csv", "times_are_utc", "0"),
        ("utf16_bom.csv", "crime_encoding", "utf-16"),
    ],
)
def test_the_base_crimes_with_the_setting_that_the_stop_names(project, case, setting, value):
    message = project.stops(crime_source=CASES / case)
    assert message.startswith(case) and f"CW_{setting.upper()}={value}" in message
    assert_base_crimes(published(project, crime_source=CASES / case, **{setting: value}))


def test_the_nulls_of_management_studio(project):
    rows = published(project, crime_source=CASES / "ssms_null_no_id.csv")
    assert len(rows) == 29
    assert project.issues("column", "rule", "action") == [("Primary Type", "blank", "rejected")]
    nulls = [sum(row[n] is None for row in rows) for n in ("Case Number", "Location Description")]
    assert nulls == [2, 3]


def test_data_factorys_quotes(project):
    rows = published(project, crime_source=CASES / "adf_backslash_quote.csv")
    assert Counter(row["Description"] for row in rows) == {
        "SIMPLE": 28, '12" KNIFE': 1, 'THEFT BY "LESSEE", MOTOR VEH': 1,
    }  # fmt: skip


@pytest.mark.parametrize(
    ("case", "unit", "tempmax", "precip", "no_precip", "no_temp"),
    [
        ("july_weather.csv", "F", "832", 0.7, [], []),
        ("weather_high_low.csv", "F", "832", 0.7, [], []),
        ("open_meteo_site.csv", "F", "832", 0.7, [], range(13, 23)),
        ("gsod_sentinels.csv", "F", "832", 0.7, [16, 19], [15]),
        ("meteostat_python.csv", "C", "284.4", 17.6, [], []),
        ("ghcn_tenths.csv", "C", "283", 0, range(13, 23), range(13, 23)),
    ],
)
def test_july_weather(project, case, unit, tempmax, precip, no_precip, no_temp):
    days = project.formatted_weather(weather_source=CASES / case)
    days = [day for day in days if 13 <= day["datetime"].day <= 22]
    assert [day["temp_unit"] for day in days] == [unit] * 10
    assert (total(days, "tempmax"), total(days, "precip")) == (Decimal(tempmax), precip)
    for name, expected in {"precip": no_precip, "temp": no_temp}.items():
        assert [day["datetime"].day for day in days if day[name] is None] == [*expected]


def test_meteostats_snow_is_a_depth(project):
    project.settings["weather_source"] = CASES / "meteostat_snow_depth.csv"
    assert len(published(project, crime_source=CASES / "january_crime.csv")) == 20
    rows = project.formatted_weather()
    assert [(row["temp_unit"], row["snow"]) for row in rows] == [("C", None)] * 20


def test_two_stations_are_named(project):
    message = project.stops(weather_source=CASES / "two_stations_no_name.csv")
    assert "several stations ('1', '2')" in message and "ourly" not in message
