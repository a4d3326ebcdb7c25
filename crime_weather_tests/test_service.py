"""`crime-weather ui` with Dagster's real daemon, and the upkeep of its history."""

import os
import socket
import time
from contextlib import contextmanager, suppress
from threading import Thread

import dagster as dg
import psutil
import pytest
import requests

from crime_weather import DataError
from crime_weather.cli import upkeep
from crime_weather.cli.home import open_instance
from crime_weather.cli.ui import serve
from crime_weather_tests.rows import as_csv, crimes
from crime_weather_tests.servers import free_port, is_listening, wait_until

Status = dg.DagsterRunStatus
PATIENCE = 300


@contextmanager
def service(project, port):
    """Start the service. At the end, kill it and all that it has started, as a power cut does."""
    with project.start("ui", "--port", port) as ui:
        Thread(target=ui.stdout.read, daemon=True).start()
        root = psutil.Process(ui.pid)
        try:
            yield ui
        finally:
            with suppress(psutil.NoSuchProcess):
                kill([root, *root.children(recursive=True)])


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def run_under_way(history):
    runs = history.get_runs(dg.RunsFilter(statuses=[Status.STARTED]))
    started = (run for run in runs if history.all_logs(run.run_id, dg.DagsterEventType.STEP_START))
    return next(started, None)


def test_a_power_cut_in_mid_run_gives_one_alert_and_a_loaded_table(project, container, webhook):
    project.settings |= {"crime_source": f"{container.address}/crime/", "quiet_seconds": 0}
    container.upload_blob("crime/1.csv", as_csv(crimes(1)))
    container.upload_blob("crime/2.csv", as_csv(crimes(2, 2)))
    port = free_port()
    with project.environment(), open_instance() as history:
        # The run waits for the lock, which makes it easy to catch.
        with project.holding_the_work_folder(), service(project, port):
            wait_until(lambda: run_under_way(history), PATIENCE)

        with service(project, port) as ui:
            wait_until(lambda: history.get_runs()[0].is_success and webhook.alerts, PATIENCE)
            assert [run.status for run in history.get_runs()] == [Status.SUCCESS, Status.FAILURE]
            assert len(project.merged()) == 3
            (alert,) = webhook.texts
            assert "The run died" in alert

            with project.holding_the_work_folder():
                container.upload_blob("crime/3.csv", as_csv(crimes(1, 4)))
                run = wait_until(lambda: run_under_way(history), PATIENCE)
                cancel = f'mutation {{ terminateRun(runId: "{run.run_id}") {{ __typename }} }}'
                requests.post(f"http://127.0.0.1:{port}/graphql", json={"query": cancel})
                wait_until(lambda: history.get_runs()[0].status == Status.CANCELED, PATIENCE)
            assert webhook.texts[1:] == [
                "crime-weather: crime_weather was cancelled. A load that was under way has been "
                "undone."
            ]

            # Even if only the first process is killed, nothing is left to hold the port.
            others = psutil.Process(ui.pid).children(recursive=True)
            try:
                ui.kill()
                wait_until(lambda: not is_listening(port))
            finally:
                kill(others)


def test_a_port_in_use_is_a_plain_stop():
    with socket.create_server(("127.0.0.1", 0)) as other, pytest.raises(DataError, match="--port"):
        serve(other.getsockname()[1])


def started_run(history, pid, seconds_ago=0):
    run = history.add_run(dg.DagsterRun("job"))
    event = dg.DagsterEvent(dg.DagsterEventType.RUN_START.value, "job", pid=pid)
    history.report_dagster_event(event, run.run_id, timestamp=time.time() - seconds_ago)
    return run.run_id


def test_only_runs_whose_process_is_gone_are_ended():
    with dg.DagsterInstance.ephemeral() as history:
        living = started_run(history, os.getpid())
        before_a_restart = started_run(history, os.getpid(), seconds_ago=10**6)
        cancelled = started_run(history, 2**22 + 4)
        history.report_run_canceling(history.get_run_by_id(cancelled))
        upkeep.end_dead_runs(history)
        runs = map(history.get_run_by_id, [living, before_a_restart, cancelled])
        assert [run.status for run in runs] == [Status.STARTED, Status.FAILURE, Status.CANCELED]


def test_old_runs_are_deleted_but_not_from_a_history_of_the_users_own(project, monkeypatch):
    monkeypatch.setattr(upkeep, "RUNS_KEPT", 2)

    def jobs_left(home):
        with project.environment():
            os.environ["DAGSTER_HOME"] = str(home)
            with open_instance() as history:
                for job in ("seldom", "seldom", "often", "often", "often"):
                    history.report_run_failed(history.add_run(dg.DagsterRun(job)))
            with open_instance() as history:
                return [run.job_name for run in history.get_runs()]

    ours = project.folder / "data/output/dagster"
    assert jobs_left(ours) == ["often", "often", "seldom"]
    assert len([*ours.glob("history/runs/*-*.db")]) == 3
    assert len(jobs_left(project.folder / "shared")) == 5
