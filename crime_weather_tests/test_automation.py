"""Triggers, retries and alerts."""

import re
from datetime import date, datetime, timedelta
from unittest import mock

import click
import dagster as dg
import pytest

from crime_weather.cli.check import check_all
from crime_weather.definitions import defs
from crime_weather.defs.crime.schema import CHICAGO
from crime_weather.defs.merged.alerts import note_load
from crime_weather.lib import watch
from crime_weather.lib.alerts import Alerts
from crime_weather_tests.project import ALL_DEFINITIONS
from crime_weather_tests.rows import DAY, crimes, weather_days

SCHEDULED = {"dagster/schedule_name": "crime_weather_nightly"}


def test_the_schedule_runs_once_on_the_days_when_clocks_change(project):
    schedule = defs.resolve_schedule_def("crime_weather_nightly")
    minute, hour, *_ = schedule.cron_schedule.split()
    assert schedule.execution_timezone == CHICAGO.key
    for day in ((2027, 3, 14), (2027, 11, 7)):
        tick = datetime(*day, int(hour), int(minute), tzinfo=CHICAGO)
        assert tick.utcoffset() == tick.replace(fold=1).utcoffset()
    assert isinstance(schedule(), dg.SkipReason)
    with project.environment():
        assert isinstance(schedule(), dg.RunRequest)


@pytest.fixture
def ticks(project, monkeypatch):
    """Return a function that evaluates a flow's sensor at some times, and gives the run keys."""
    cursor = None

    def runs_at(*seconds, flow="crime_weather"):
        nonlocal cursor
        sensor, keys = ALL_DEFINITIONS.resolve_sensor_def(f"{flow}_on_change"), []
        for second in seconds:
            monkeypatch.setattr(watch, "time", mock.Mock(time=lambda second=second: second))
            with project.environment():
                result = sensor(dg.build_sensor_context(cursor=cursor))
            cursor = result.cursor
            keys += [request.run_key for request in result.run_requests or []]
        return keys

    return runs_at


def test_the_sensor_starts_one_run_for_each_change_that_stays_still(project, ticks):
    project.settings["crime_source"], runs_at = "in", ticks
    assert runs_at(0, 100) == []
    project.write("in/1.csv", "broken")
    assert runs_at(200, 230) == []
    project.write("in/2.csv", crimes(1))
    assert runs_at(260, 290) == []
    (first,) = runs_at(320, 350, 9000)
    project.write("in/1.csv", crimes(1))
    (second,) = runs_at(9100, 9200, 9300)
    assert first != second
    project.write("in/1.csv", crimes(2))
    project.report(crime_source="in")
    assert runs_at(9400, 9500, 9600) == []


@pytest.mark.parametrize("by_default_names", [False, True])
def test_a_source_that_vanishes_alerts_once_unless_it_is_soon_back(
    project, webhook, ticks, by_default_names
):
    path = project.write("data/CrimeData.csv" if by_default_names else "crime.csv", crimes(1))
    if by_default_names:
        project.settings |= {"crime_source": None, "weather_source": None}
    files = [path, project.write("data/WeatherData.csv", weather_days())]

    def move(old, new):
        for file in files:
            file.with_suffix(old).rename(file.with_suffix(new))

    assert len(ticks(0, 50)) == 1
    move(".csv", ".away")
    ticks(100, 130)
    move(".away", ".csv")
    ticks(160)
    assert webhook.texts == []
    for episode in (1, 2):
        move(".csv", ".away")
        ticks(*(1000 * episode + second for second in (0, 50, 100)))
        assert len(webhook.texts) == episode
        move(".away", ".csv")
        ticks(1000 * episode + 200)
    assert re.match("crime-weather: crime_weather has lost a source.*CW_CRIME", webhook.texts[0])


@pytest.mark.parametrize(("tier", "rests"), [("GP_S_Gen5_2", True), ("GP_Gen5_2", False)])
def test_a_sensor_lets_a_serverless_database_pause_and_does_not_wait_for_it(
    project, stub, ticks, tier, rests
):
    project.sql("CREATE TABLE dbo.Users (Age int)")
    project.sql("INSERT INTO dbo.Users VALUES (30)")
    stub.set_tier(tier)
    stub.inject("-- login", 40613)
    logins = stub.requests.count("-- login")
    assert ticks(0, flow="average_age") == []
    assert stub.requests.count("-- login") == logins + 1
    assert len(ticks(900, 1800, flow="average_age")) == 1
    project.sql("INSERT INTO dbo.Users VALUES (40)")
    requests = len(stub.requests)
    assert len(ticks(2700, 3600, flow="average_age")) == (not rests)
    assert (len(stub.requests) == requests) == rests
    assert len(ticks(90_000, 90_900, flow="average_age")) == rests


def test_an_unattended_run_retries_a_passing_fault_but_not_bad_data(project, stub, webhook):
    project.write("crime.csv", crimes(1))
    stub.inject("-- login", 40613, times=7)
    assert project.materialize(tags=SCHEDULED, retry_wait_seconds=0.001).success
    assert (webhook.alerts, webhook.pings) == ([], 1)
    project.write("crime.csv", "")
    outcome = project.materialize(tags=SCHEDULED, retry_wait_seconds=1000)
    assert outcome.causes == ["crime.csv: it is empty. Download or export it again."]


def test_a_failure_alerts_once_for_each_episode_and_success_pings(project, webhook):
    for content in ("", "", "Date,<!channel>\n", crimes(1), "Date,<!channel>\n"):
        project.write("crime.csv", content)
        project.materialize()
    assert ["empty" in text for text in webhook.texts] == [True, False, False]
    assert "&lt;!channel&gt;" in webhook.texts[1]
    card = webhook.alerts[1]["attachments"][0]["content"]
    assert "<!channel>" in card["body"][0]["inlines"][0]["text"]
    assert webhook.pings == 1


def test_an_alert_that_did_not_arrive_is_sent_again_and_its_url_stays_secret(
    project, webhook, caplog
):
    with project.environment() as run:
        for webhook.status in (404, 302, 200, 200):
            Alerts(run).step_failed("flow", "step", "cause")
    assert webhook.texts == ["crime-weather: flow failed. cause"]
    assert "CW_ALERT_URL answered 404" in caplog.text
    assert "CW_ALERT_URL answered 302, a redirect" in caplog.text
    assert "hook-secret" not in caplog.text


def test_check_sends_a_test_alert_and_fails_if_it_is_redirected(project, webhook, capsys):
    project.write("crime.csv", crimes(1))
    with project.environment():
        check_all()
        webhook.status = 302
        with pytest.raises(click.exceptions.Exit):
            check_all()
    lines = [line for line in capsys.readouterr().out.splitlines() if " alert: " in line]
    assert [line.split()[0] for line in lines] == ["ok", "FAILED"]
    assert (len(webhook.texts), webhook.pings) == (1, 0)


def test_a_bad_setting_is_alerted_too(project, webhook):
    project.write("crime.csv", crimes(1))
    project.materialize(temp_unit="K")
    assert "CW_TEMP_UNIT" in webhook.texts[0]


def test_lag_is_normal_but_standing_still_or_piling_up_is_not(project, webhook):
    since = {}

    def night(number, newest, unmatched=0):
        last = DAY + timedelta(newest)
        lacking = [date(2001, 1, n) for n in range(1, 20)] + [
            last + timedelta(n + 1) for n in range(unmatched)
        ]
        project.today = DAY + timedelta(8 + number)
        with project.environment() as run:
            note_load(run, DAY, (last, since.setdefault(last, project.today)), lacking)

    for number in range(10):
        night(number, newest=number, unmatched=3)
    assert webhook.texts == []
    for number in range(10, 20):
        night(number, newest=9, unmatched=number - 9)
    assert ["has not advanced" in text for text in webhook.texts] == [True, False]
    assert "Crimes on 8 days have no weather" in webhook.texts[1]
    night(20, newest=20)
    night(30, newest=20)
    assert len(webhook.texts) == 3
