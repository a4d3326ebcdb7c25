"""The rules for weather: one row a day, in a unit that is settled and never guessed."""

from datetime import date
from decimal import Decimal

import pytest

from crime_weather_tests.rows import DAY, crime, weather, weather_days

JANUARY = date(2022, 1, 15)
# A cold day in Fahrenheit, or a mild one in Celsius.
EITHER_UNIT = weather(JANUARY, tempmax="12", tempmin="4", temp="8")


def test_halves_round_away_from_zero_by_their_text(project):
    rows = project.formatted_weather(
        [weather(JANUARY, tempmax="2.675", tempmin="-8.125", temp="-0,005")], temp_unit="C"
    )
    assert [rows[0][name] for name in ("tempmax", "tempmin", "temp")] == [
        Decimal("2.68"), Decimal("-8.13"), Decimal("-0.01"),
    ]  # fmt: skip


def test_impossible_temperatures_are_nulled(project):
    days = weather_days()
    days[0] |= {"tempmax": "20", "tempmin": "25"}
    days[1] |= {"temp": "999"}
    days[2] |= {"tempmin": "cold"}
    project.publish([crime()], days)
    (row,) = project.merged()
    assert (row["tempmax"], row["tempmin"], row["temp"]) == (None, None, Decimal("25"))
    assert project.issues("source", "row", "column", "rule") == [
        ("weather.csv", 1, "tempmax", "minimum_above_maximum"),
        ("weather.csv", 1, "tempmin", "minimum_above_maximum"),
        ("weather.csv", 2, "temp", "impossible_temperature"),
        ("weather.csv", 3, "tempmin", "unreadable"),
    ]


def test_the_last_file_with_a_temperature_wins_and_forecasts_are_left_out(project):
    project.today = date(2022, 7, 22)
    project.write("w/2.csv", weather_days(5, conditions="first"))
    second = weather_days(2, conditions="second")
    second[1] |= {"tempmax": "", "tempmin": "", "temp": ""}
    project.write("w/10.csv", [*second, second[0]])
    rows = project.formatted_weather(weather_source="w")
    assert [(row["datetime"].day, row["conditions"]) for row in rows] == [
        (20, "second"), (21, "first"), (22, "first"),
    ]  # fmt: skip


def test_a_daily_date_with_a_zone_stays_on_its_day(project):
    (row,) = project.formatted_weather([weather(datetime="2022-07-20T00:00:00Z")])
    assert row["datetime"] == DAY


def test_noaa_and_older_headers(project):
    noaa = (
        "STATION,NAME,DATE,AWND,PRCP,SNOW,TAVG,TMAX,TMIN\nX,OHARE,2022-07-20,8.5,0.676,0,77,86,68\n"
    )
    older = (
        "Name,Date time,Maximum Temperature,Minimum Temperature,Temperature,Precipitation,Snow,"
        "Wind Speed\nOHARE,07/20/2022,86,68,77,0.676,0,8.5\n"
    )
    (row,) = project.formatted_weather(noaa)
    assert (row["tempmax"], row["temp"], row["precip"], row["windspeed"]) == (86, 77, 0.676, 8.5)
    assert project.formatted_weather(older) == [row]


@pytest.mark.parametrize("unit", ["C", "F"])
def test_values_settle_the_unit_whatever_the_setting(project, unit):
    rows = project.formatted_weather(weather_days(unit=unit), temp_unit="F" if unit == "C" else "C")
    assert {row["temp_unit"] for row in rows} == {unit}


def test_an_open_unit_comes_from_files_with_the_same_header_then_from_the_setting(project):
    assert "fit the season in both" in project.stops([crime()], [EITHER_UNIT])
    assert project.formatted_weather(temp_unit="c")[0]["temp_unit"] == "C"
    project.write("w/1.csv", [EITHER_UNIT])
    project.write("w/2.csv", weather_days(unit="F"))
    assert project.formatted_weather(weather_source="w", temp_unit="C")[0]["temp_unit"] == "F"
    project.write("w/2.csv", weather_days(unit="F", humidity="50"))
    assert project.stops(weather_source="w").startswith("1.csv: its temperatures fit")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (weather_days(tempmax="300", tempmin="200", temp="250"), "tenths of a degree"),
        (weather_days(31, date(2021, 12, 1), tempmax="74", tempmin="-6", temp=""), "tenths of a"),
        (
            weather_days(365, date(2021, 1, 1)) + weather_days(31, date(2022, 1, 1), unit="F"),
            "2022-01 is in Fahrenheit",
        ),
        (
            [weather(), weather(name="Gary, IN", temp="24")],
            "several places ('Chicago, IL', 'Gary, IN')",
        ),
        (
            [weather(datetime=f"2022-07-20T0{n}:00:00", temp=f"2{n}") for n in range(6)],
            "daily rows",
        ),
        (weather_days(tempmax="", tempmin="", temp=""), "no row has a temperature"),
        (weather_days(datetime="44762"), "datetime unreadable"),
        (weather_days(first=date(2099, 7, 20)), "every day is a forecast"),
        ("datetime,humidity\n2022-07-20,50\n", "no column tempmax or tempmin or temp"),
        (weather_days(30, tempmin="35"), "30 of the 30 values of tempmax"),
    ],
)
def test_weather_that_stops(project, rows, cause):
    message = project.stops([crime()], rows, temp_unit="C")
    assert message.startswith("weather.csv: ")
    assert cause in message


def test_files_in_different_units_stop(project):
    project.write("w/a.csv", weather_days())
    project.write("w/b.csv", weather_days(unit="F"))
    message = project.stops([crime()], weather_source="w")
    assert "a.csv is in Celsius and b.csv in Fahrenheit" in message


def test_noaas_marks_for_no_reading_and_for_a_trace(project):
    days = project.formatted_weather(weather_days(30, temp="-9999", precip="T"))
    assert {(day["temp"], day["precip"]) for day in days} == {(None, 0)}
