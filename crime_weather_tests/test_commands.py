"""The commands, each in a process of its own."""

import os
import subprocess
import sys
import time
import zipfile

import dagster as dg
import pytest

from benchmarks import generate
from crime_weather.lib.warehouse import duckdb_file
from crime_weather_tests.project import REPOSITORY
from crime_weather_tests.rows import crimes

# On Windows, Click would expand a `*` of its own to the folder's files.
MATERIALIZE = ["asset", "materialize", "-m", "crime_weather.definitions", "--select=*"]


def test_run_and_dagsters_own_command_give_the_same_table(project):
    project.settings = {"database_url": project.settings["database_url"]}
    code, output = project.command("run")
    assert code == 0, output
    assert "(the made-up sample)" in output
    assert "Warning" not in output
    assert "3,900 read = 3,873 published + 24 rejected + 3 superseded + 0 unmatched" in output
    rows = project.merged()
    code, output = project.command(*MATERIALIZE, module="dagster", full_reload=1)
    assert code == 0, output
    assert project.merged() == rows
    assert [load["rows_written"] for load in project.loads()] == [3873, 3873]
    with dg.DagsterInstance.from_config(str(project.folder / "data/output/dagster")) as history:
        assert [run.is_success for run in history.get_runs()] == [True]
        assert not history.telemetry_enabled


def test_a_flag_beats_dotenv_which_beats_the_shell_and_a_failure_is_plain(project):
    project.write("flag.csv", crimes(2))
    project.write(".env", "CW_CRIME_SOURCE=dotenv.csv\n")
    code, output = project.command("run")
    assert code == 1
    assert output.splitlines()[-1].startswith("Stopped: dotenv.csv: no such file")
    assert len(output.splitlines()) < 6
    assert project.command("run", "--crime", "flag.csv")[0] == 0
    assert len(project.merged()) == 2


def test_a_run_needs_no_standard_output(project):
    project.write("crime.csv", crimes(2))
    # As under pythonw, or a scheduler that closes it.
    program = "import sys\nfrom crime_weather.cli import commands\nsys.stdout = None\ncommands()\n"
    project.write("silent.py", program)
    code, output = project.command("run", module="silent")
    assert code == 0, output
    assert len(project.merged()) == 2


def test_two_runs_at_once_take_turns(project):
    project.write("crime.csv", crimes(500))
    runs = [project.start("run") for _ in range(2)]
    outputs = [run.communicate(timeout=120)[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], outputs
    assert [load["rows_written"] for load in project.loads()] == [500, 0]


def test_the_wait_for_another_run_is_bounded(project):
    with project.holding_the_work_folder():
        assert "Another run still has" in project.stops(crimes(1), lock_wait_seconds=0.1)


def test_a_program_that_holds_the_database_open_is_waited_for_then_named(project, monkeypatch):
    project.publish(crimes(1))
    hold = "import duckdb, sys, time; c = duckdb.connect('data/warehouse.duckdb', read_only=True)"
    script = f"{hold}; print(flush=True); sys.stdin.read(); time.sleep(1)"
    with subprocess.Popen([sys.executable, "-c", script], stdin=-1, stdout=-1) as holder:
        holder.stdout.readline()
        with monkeypatch.context() as patch:
            patch.setattr(duckdb_file, "WAIT_SECONDS", 0.3)
            assert "Another program has" in project.stops(crimes(2))
        holder.stdin.close()
        assert project.publish().account.published == 2


@pytest.mark.parametrize(("after", "seconds"), [("Source", 0.1), ("Target", 0.4)])
def test_a_killed_run_leaves_the_old_table_or_the_new(project, after, seconds):
    crime, weather = generate.write_inputs(project.folder / "new", 150_000, 40)
    project.settings |= {"weather_source": weather, "batch_bytes": 4_000_000}
    project.publish(crimes(3, day=generate.FIRST_DAY))
    with project.start("run", crime_source=crime) as run:
        assert any(line.startswith(after) for line in run.stdout)
        time.sleep(seconds)
        run.kill()
    counts = """SELECT (SELECT count(*) FROM dbo.CrimeWeatherMerged) AS held,
        (SELECT max(rows_published) FROM dbo.PipelineLoads) AS recorded"""
    assert tuple(project.sql(counts)[0].values()) in [(3, 3), (150_000, 150_000)]
    project.publish(crime_source=crime)
    assert project.sql(counts) == [{"held": 150_000, "recorded": 150_000}]


def test_the_wheel_runs_the_sample_in_an_empty_folder(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path / "dist"]
    subprocess.run(build, cwd=REPOSITORY, check=True)
    zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))).extractall(tmp_path / "site")
    (tmp_path / "empty").mkdir()
    run = subprocess.run(
        [sys.executable, "-m", "crime_weather", "run"],
        cwd=tmp_path / "empty",
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
    )
    assert str(tmp_path / "site" / "crime_weather" / "shipped") in run.stderr
    assert "3,873 published" in run.stdout
    assert f"report: {tmp_path / 'empty/data/output/report.html'}" in run.stdout


def test_a_terminated_run_alerts_in_plain_words(project, webhook):
    with project.holding_the_work_folder(), project.start("run") as run:
        assert any(line.startswith("Waiting") for line in run.stdout)
        run.terminate()
        assert run.communicate()[0].splitlines()[-1] == "Stopped: The run was interrupted."
    assert webhook.texts == ["crime-weather: crime_weather failed. The run was interrupted."]
