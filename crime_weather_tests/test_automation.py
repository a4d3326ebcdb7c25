"""Triggers, retries and alerts."""

import os
import signal
from datetime import date, datetime, timedelta
from unittest import mock

import dagster as dg
import psutil
import pytest

from crime_weather.definitions import defs
from crime_weather.defs.crime.schema import CHICAGO
from crime_weather.defs.merged.alerts import note_load
from crime_weather.lib import triggers
from crime_weather.lib.alerts import Alerts
from crime_weather_tests.rows import DAY, as_csv, crimes, weather_days
from crime_weather_tests.servers import free_port, wait_until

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


def test_the_sensor_starts_one_run_for_each_change_that_stays_still(project, monkeypatch):
    sensor, cursor = defs.resolve_sensor_def("crime_weather_on_change"), None

    def runs_at(*seconds):
        nonlocal cursor
        keys = []
        for second in seconds:
            monkeypatch.setattr(triggers, "time", mock.Mock(time=lambda second=second: second))
            with project.environment(crime_source="in"):
                result = sensor(dg.build_sensor_context(cursor=cursor))
            cursor = result.cursor or cursor
            keys += [request.run_key for request in result.run_requests or []]
        return keys

    assert runs_at(0, 100) == []
    project.write("in/1.csv", "broken")
    assert runs_at(200, 230) == []
    project.write("in/2.csv", crimes(1))
    assert runs_at(260, 290) == []
    (first,) = runs_at(320, 350, 9000)
    project.write("in/1.csv", crimes(1))
    (second,) = runs_at(9100, 9200, 9300)
    assert first != second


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
        for webhook.status in (404, 200, 200):
            Alerts(run).step_failed("flow", "step", "cause")
    assert webhook.texts == ["crime-weather: flow failed. cause"]
    assert "CW_ALERT_URL answered 404" in caplog.text
    assert "hook-secret" not in caplog.text


def test_a_bad_setting_is_alerted_too(project, webhook):
    project.write("crime.csv", crimes(1))
    project.materialize(temp_unit="K")
    assert "CW_TEMP_UNIT" in webhook.texts[0]


def test_lag_is_normal_but_standing_still_or_piling_up_is_not(project, webhook):
    def night(number, newest, unmatched=0):
        last = DAY + timedelta(newest)
        lacking = [date(2001, 1, n) for n in range(1, 20)] + [
            last + timedelta(n + 1) for n in range(unmatched)
        ]
        project.today = DAY + timedelta(8 + number)
        with project.environment() as run:
            note_load(run, DAY, last, lacking)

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


@pytest.mark.skipif(os.name == "nt", reason="stops the daemon with a POSIX signal")
def test_the_daemon_runs_once_for_an_upload_and_alerts_on_a_killed_run(
    on_postgres, container, webhook
):
    project = on_postgres
    project.settings |= {
        "crime_source": f"{container.address}/crime/",
        "weather_source": f"{container.address}/weather.csv",
        "quiet_seconds": 1,
    }
    container.upload_blob("weather.csv", as_csv(weather_days()))
    container.upload_blob("crime/1.csv", as_csv(crimes(1)))
    container.upload_blob("crime/2.csv", as_csv(crimes(2, 2)))
    with project.start("ui", "--port", free_port()) as ui:
        try:
            wait_until(lambda: webhook.pings, seconds=180)
            assert len(project.merged()) == 3
            home = str(project.folder / "data/output/dagster")
            # The next run waits for the lock, which makes it easy to catch and kill.
            with project.holding_the_work_folder(), dg.DagsterInstance.from_config(home) as history:
                container.upload_blob("crime/3.csv", as_csv(crimes(1, 4)))
                psutil.Process(wait_until(lambda: _second_runs_process(history), 180)).kill()
                wait_until(lambda: webhook.alerts, seconds=180)
                assert len(history.get_runs()) == 2
            assert "The run died" in webhook.texts[0]
        finally:
            ui.send_signal(signal.SIGINT)
            ui.communicate(timeout=90)


def _second_runs_process(history):
    for run in history.get_runs()[:-1]:
        for entry in history.all_logs(run.run_id, dg.DagsterEventType.STEP_START):
            return entry.dagster_event.pid
    return None
