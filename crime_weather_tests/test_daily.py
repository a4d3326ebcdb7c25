"""`dbo.CrimeWeatherDaily`"""

import shutil
from datetime import date
from decimal import Decimal

from crime_weather_tests.rows import crime, crimes, crimes_by_day, weather, weather_days

JULY = [date(2021, 7, day) for day in range(1, 8)]


def test_a_row_for_each_day_with_merged_crimes(any_database):
    project = any_database
    rows = [
        crime(1, JULY[3]),
        crime(2, JULY[3], Arrest="false", Domestic="true"),
        crime(2, JULY[3], Arrest="", Domestic="true"),
        crime(3, JULY[4], Arrest=""),
        crime(4, JULY[6]),
        crime(5, date(2021, 8, 1)),
    ]
    days = [weather(day, temp="25.125", precip="1.5", humidity="60") for day in JULY]
    project.report(rows, days, batch_bytes=300)
    daily = project.table("CrimeWeatherDaily")
    assert [list(day.values())[:10] for day in daily] == [
        [JULY[3], 2, 1, 1, 2021, 7, 7, "Sunday", True, "Independence Day"],
        [JULY[4], 1, None, 0, 2021, 7, 1, "Monday", True, "Independence Day (observed)"],
        [JULY[6], 1, 1, 0, 2021, 7, 3, "Wednesday", False, None],
    ]
    weather_columns = ("temp", "temp_unit", "precip", "humidity", "snow")
    assert [daily[0][name] for name in weather_columns] == [Decimal("25.13"), "C", 1.5, 60, None]


def test_it_follows_the_merged_table_and_revised_weather(project):
    project.report(crimes_by_day(5, 2))
    project.report(crimes(1), weather_days(precip="3"), allow_shrink=1)
    assert [(d["crimes"], d["precip"]) for d in project.table("CrimeWeatherDaily")] == [(1, 3)]


def test_it_runs_alone_on_what_the_database_holds(project):
    assert "Materialize its asset first" in project.flow_stops("daily_crime_weather")
    project.publish(crimes(30))
    assert project.stops(crimes(2))
    shutil.rmtree(project.settings["work_dir"])
    project.run("daily_crime_weather")
    project.run("crime_weather_report")
    assert [day["crimes"] for day in project.table("CrimeWeatherDaily")] == [30]
