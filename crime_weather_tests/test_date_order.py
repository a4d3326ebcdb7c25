"""Day or month first is settled for a whole file, never row by row."""

from datetime import date

import pytest

from crime_weather_tests.rows import crime, crimes, weather_days

APRIL, JULY = date(2022, 4, 7), date(2022, 7, 4)


def dated(*dates, first=1, **changes):
    return [
        crime(first + n, Date=text, **{"Updated_On": "", **changes}) for n, text in enumerate(dates)
    ]


@pytest.fixture
def first_date(project):
    project.write("weather.csv", weather_days(200, date(2022, 3, 1)))

    def publish(rows=None, **settings):
        project.publish(rows, allow_shrink=True, **settings)
        return project.merged()[0]["Date"]

    return publish


def test_one_telling_date_settles_the_file_even_from_another_batch(first_date):
    rows = dated(*["07/04/2022 15:39"] * 40, "13/04/2022 15:39")
    assert first_date(rows, batch_bytes=1000, day_first=False) == APRIL


def test_the_other_date_column_counts(first_date):
    assert first_date(dated("07/04/2022 15:39", Updated_On="20/07/2022 10:00")) == APRIL


def test_an_open_file_stops_until_the_setting_says(project, first_date):
    message = project.stops(dated("07/04/2022 15:39", Year="2022"))
    assert message.startswith("crime.csv: ")
    assert "'07/04/2022 15:39'" in message
    assert "CW_DAY_FIRST" in message
    assert (first_date(day_first=1), first_date(day_first=0)) == (APRIL, JULY)


def test_the_portals_spelling_is_month_first_failing_all_else(first_date):
    assert first_date(dated("07/04/2022 03:39:00 PM")) == JULY
    assert first_date(day_first=1) == APRIL


def test_a_date_that_reads_the_same_both_ways_needs_no_order(first_date):
    assert first_date(dated("7/7/22")) == date(2022, 7, 7)


def test_files_with_the_same_header_settle_it_if_they_agree(project, first_date):
    project.write("in/1.csv", dated("07/04/2022"))
    project.write("in/2.csv", dated("20/04/2022", first=2))
    project.write("in/3.csv", dated("04/20/2022", first=3, Extra="another header"))
    assert first_date(crime_source="in", day_first=0) == APRIL
    project.write("in/4.csv", dated("04/20/2022", first=4))
    assert project.stops(crime_source="in").startswith("1.csv: nothing in the file shows")


def test_a_file_that_mixes_both_orders_stops(project):
    message = project.stops(dated("20/07/2022", "07/21/2022", "07/04/2022"), day_first=0)
    assert "mixes" in message
    assert "'20/07/2022'" in message


def test_a_lone_slip_is_rejected(project):
    project.publish(crimes(30) + dated("20/07/2022 03:39:00 PM", first=99))
    assert project.issues("row", "rule") == [(31, "unreadable")]
