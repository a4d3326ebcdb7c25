"""What the four flows have in common."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import dagster as dg
import pytest
import yaml

from crime_weather.flows.definitions import defs
from crime_weather_tests.project import ALL_ASSETS, ALL_DEFINITIONS, REPOSITORY
from crime_weather_tests.rows import crimes

ASSETS = ["taxi_trips", "taxi_vendor_totals", "full_wait_times", "dim_customer", "average_age"]


def test_each_flow_has_a_job_and_stopped_triggers():
    dg.Definitions.validate_loadable(defs)
    flows = ["taxi", "flights", "customers", "average_age"]
    assert {job.name for job in defs.jobs} == {f"{flow}_job" for flow in flows}
    for triggers in (defs.schedules, defs.sensors):
        assert {trigger.job_name for trigger in triggers} == {job.name for job in defs.jobs}
        assert {trigger.default_status.value for trigger in triggers} == {"STOPPED"}


@pytest.mark.parametrize("asset", ASSETS)
def test_each_asset_runs_alone_on_its_sample(project, asset):
    outcome = project.materialize(asset, definitions=defs)
    assert outcome.success, outcome.causes
    assert outcome.checks[asset, "rows_add_up"].passed
    (load,) = project.table("PipelineLoads")
    assert load["is_sample"]
    assert load["rows_published"] == outcome.metadata[asset]["dagster/row_count"] > 0


@pytest.mark.parametrize("asset", ASSETS)
def test_a_sample_goes_to_no_other_database(project, asset):
    other = project.materialize(asset, definitions=defs, database_url="duckdb:///other.duckdb")
    assert not other.success
    assert not (project.folder / "other.duckdb").exists()


def test_the_command_runs_a_flow(project):
    code, output = project.command("run", "--flow", "taxi")
    assert code == 0, output
    assert "trip_fare: 100 read = 100 paired" in output


def test_a_sensor_sees_the_users_change(project, monkeypatch):
    (project.folder / "data").mkdir()
    project.sql("CREATE SCHEMA dbo; CREATE TABLE dbo.Users AS SELECT 20 AS Age")
    for name, value in project.variables(quiet_seconds=0).items():
        monkeypatch.setenv(name, value)
    sensor, cursor, runs = defs.resolve_sensor_def("average_age_on_change"), None, []
    for age in (20, 20, 21):
        project.sql(f"UPDATE dbo.Users SET Age = {age}")
        result = sensor(dg.build_sensor_context(cursor=cursor))
        cursor = result.cursor or cursor
        runs.append(len(result.run_requests or []))
    assert runs == [1, 0, 1]


FROM_UI = {"dagster/from_ui": "true"}


def test_materialize_all_from_nothing_passes_every_check_and_says_sample(project):
    project.settings = {}
    outcome = project.run(*ALL_ASSETS, *ASSETS, tags=FROM_UI)
    declared = ALL_DEFINITIONS.resolve_asset_graph().asset_check_keys
    assert len(outcome.checks) == len(declared)
    assert [key for key, check in outcome.checks.items() if not check.passed] == []
    assert [name for name, shown in outcome.metadata.items() if "sample" in shown["data"]] == [
        *outcome.metadata
    ]
    assert set(outcome.metadata) == {*ALL_ASSETS, *ASSETS}


@pytest.mark.parametrize("database", ["data/warehouse.duckdb", "other.duckdb"])
def test_materialize_all_passes_over_flows_without_a_source(project, database):
    project.write("crime.csv", crimes(3))
    project.settings["database_url"] = f"duckdb:///{database}"
    assert set(project.run(*ALL_ASSETS, *ASSETS).metadata) == set(ALL_ASSETS)
    project.settings |= {"crime_source": None, "weather_source": None}
    for page in (ALL_ASSETS, ASSETS[:2], ASSETS[-1:]):
        assert project.run(*page, tags=FROM_UI).metadata == {}
    assert not any(load["is_sample"] for load in project.table("PipelineLoads"))


def test_an_unknown_flow_lists_the_known(project):
    code, output = project.command("run", "--flow", "tax")
    assert code == 1
    assert "no flow tax. The flows are crime_weather, average_age, customers, flights" in output


def test_dg_loads_the_location_that_the_workspace_file_names(project):
    shutil.copy(REPOSITORY / "pyproject.toml", project.folder)
    shutil.copytree(REPOSITORY / "crime_weather", project.folder / "crime_weather")
    checked = subprocess.run(
        [Path(sys.executable).with_name("dg"), "check", "defs"], capture_output=True, text=True
    )
    assert checked.returncode == 0, checked.stdout + checked.stderr
    named = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["tool"]["dg"]["project"]
    (location,) = yaml.safe_load((REPOSITORY / "workspace.yaml").read_text())["load_from"]
    assert location["python_module"] == {
        "module_name": named["code_location_target_module"],
        "location_name": named["code_location_name"],
    }
