"""Times that are marked as UTC, times in a column of their own, and IDs that are no keys."""

import random
from datetime import UTC, datetime, time, timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from crime_weather.defs.crime.clock import are_truly_utc
from crime_weather.defs.crime.schema import CHICAGO
from crime_weather.defs.crime.time_column import with_times
from crime_weather.lib.cleaning.dates import parse_moments
from crime_weather.lib.cleaning.utc_times import UtcTimes
from crime_weather_tests.rows import DAY, crime, crimes

# Roughly how crimes spread over the hours of a day.
HOURS = [4, 3, 3, 2, 2, 1, 2, 2, 3, 4, 4, 4, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 4]
FORMATTED = ["raw_crime", "formatted_crime"]


def wall_times(count, seed=0):
    chance, midnight = random.Random(seed), datetime.combine(DAY, time())
    minutes = (
        chance.choice([0, 720]) if chance.random() < 0.06 else 60 * hour + chance.randrange(60)
        for hour in chance.choices(range(24), HOURS, k=count)
    )
    return [midnight + timedelta(chance.randrange(9), minutes=minute) for minute in minutes]


def in_utc(moments):
    return [m.replace(tzinfo=CHICAGO).astimezone(UTC).replace(tzinfo=None) for m in moments]


def verdict(moments):
    written = pd.DatetimeIndex(moments, tz="UTC")
    return are_truly_utc(
        UtcTimes.of(*map(pa.array, [written.time, written.tz_convert(CHICAGO).time]))
    )


def marked(moments, first=1):
    return [crime(n, Date=f"{m} UTC", Updated_On=f"{m}Z") for n, m in enumerate(moments, first)]


def occurred(project, **settings):
    rows = (
        project.publish(assets=FORMATTED, **settings).dataset.to_arrow().sort_by("ID").to_pylist()
    )
    assert all(row["Updated On"].time() == row["Time of Crime"] for row in rows)
    return [datetime.combine(row["Date"], row["Time of Crime"]) for row in rows]


@pytest.mark.parametrize("count", [30, 100, 300, 1000])
def test_hours_never_give_the_wrong_answer_and_settle_a_thousand_crimes(count):
    for seed in range(40):
        moments = wall_times(count, seed)
        answers = verdict(moments), verdict(in_utc(moments))
        assert answers[0] is not True and answers[1] is not False
        assert None not in answers or count < 1000


def test_a_morning_is_left_open_and_dates_alone_are_settled():
    assert verdict([moment for moment in wall_times(3000) if 1 <= moment.hour < 8]) is None
    days = [datetime(2022, month, 1) for month in range(1, 13)] * 2
    assert (verdict(days), verdict(in_utc(days))) == (False, True)


def test_each_real_file_is_settled_and_no_kind_of_crime_wrongly(real):
    for name in ("portal_export", "kaggle_2012_2016_sample", "excel_us_2018", "portal_bom_2024"):
        rows = pd.read_csv(real / f"crime/{name}.csv", usecols=["Date", "Primary Type"])
        moments = pd.to_datetime(rows["Date"], format="mixed")
        assert (verdict(moments), verdict(in_utc(moments.dt.to_pydatetime()))) == (False, True)
        assert True not in [verdict(kind) for _, kind in moments.groupby(rows["Primary Type"])]


def test_each_file_is_settled_by_its_hours_whatever_the_setting(project):
    moments = wall_times(2000)
    project.write("in/false.csv", marked(moments[:1000]))
    project.write("in/true.csv", marked(in_utc(moments[1000:]), 1001))
    assert occurred(project, crime_source="in", batch_bytes=50_000) == moments
    again = project.publish(
        assets=FORMATTED, crime_source="in", batch_bytes=50_000, times_are_utc=1
    )
    assert again.facts["files parsed"] == 0


def test_a_small_file_follows_its_like_and_then_the_setting(project):
    moments = wall_times(1003)
    project.write("in/small.csv", marked(moments[:3]))
    assert occurred(project, crime_source="in", times_are_utc=1) == [
        moment - timedelta(hours=5) for moment in moments[:3]
    ]
    project.write("in/large.csv", marked(moments[3:], 4))
    assert occurred(project, crime_source="in", times_are_utc=1) == moments


def test_parquet_that_names_chicagos_zone_needs_no_setting(project):
    moment = pa.array(in_utc([datetime(2022, 7, 20, 23)])).cast(pa.timestamp("us", CHICAGO.key))
    pyarrow.parquet.write_table(pa.table({"Date": moment, "Primary Type": ["THEFT"]}), "c.parquet")
    project.publish(crime_source="c.parquet")
    assert [(row["Date"], row["Time of Crime"]) for row in project.merged()] == [(DAY, time(23))]


def test_only_the_zones_own_abbreviations_are_read():
    text = pa.array([f"2022-07-20 15:39:00 {zone}" for zone in ("CDT", "cst", "GMT", "EDT")])
    assert parse_moments(text, False, CHICAGO).time.to_pylist() == [
        time(15, 39), time(15, 39), time(10, 39), None,
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("day", "clock", "expected"),
    [
        ("7/20/2022", "3:39 PM", time(15, 39)),
        ("7/20/2022 0:00", "3:39", time(3, 39)),
        ("07/20/2022 12:00:00 AM", "1539", time(15, 39)),
        ("2022-07-20T00:00:00Z", "1899-12-30 15:39:00", time(15, 39)),
        ("2022-07-20 00:00:00 UTC", "0 days 15:39:00", time(15, 39)),
        ("20220720", "3 pm", time(15)),
        ("2022-07-20 15:39:00", "Afternoon", time(15, 39)),
        ("2022-07-20 15:39:00", "15:00", time(15, 39)),
        ("2022-07-20 00:00:00", "", None),
        ("2022-07-20", "Night", None),
    ],
)
def test_a_time_beside_its_date(day, clock, expected):
    moments = parse_moments(with_times(pa.array([day]), pa.array([clock]))[0], False, CHICAGO)
    assert (moments.day[0].as_py(), moments.time[0].as_py()) == (DAY, expected)


def test_a_time_takes_its_half_of_the_day_from_a_third_column(project):
    rows = [crime(n, Date=str(DAY), Time=f"{1 + n % 12}:30", AM_PM="PM") for n in range(60)]
    project.publish([*rows, crime(99, Date=str(DAY), Time="late", AM_PM="")])
    assert {row["Time of Crime"] for row in project.merged()} == {
        None, *(time(hour, 30) for hour in range(12, 24)),
    }  # fmt: skip
    assert project.issues("row", "column", "rule") == [(61, "Time of Crime", "unreadable")]
    cut_off = [{name: value for name, value in row.items() if name != "AM PM"} for row in rows]
    assert "lost their AM and PM" in project.stops(cut_off)


@pytest.mark.parametrize("without", [[], ["Case Number"]])
def test_different_crimes_under_one_id_stop(project, without):
    rows = [crime(n, ID="7", Date=f"2022-07-20 10:{n:02}", without=without) for n in range(50)]
    assert "49 of its crimes would be lost" in project.stops(rows)
    assert project.publish(crime_columns="ID=").account.published == 50


def test_files_that_number_their_own_rows_stop_and_versions_of_a_crime_do_not(project):
    project.write("in/a.csv", crimes(30))
    project.write("in/b.csv", [crime(n, Case_Number=f"XX{n}") for n in range(1, 31)])
    assert project.stops(crime_source="in").startswith("a.csv: 30 of its crimes")
    project.write("in/b.csv", crimes(30, day=DAY + timedelta(1)))
    assert project.publish(crime_source="in").account.superseded == 30
