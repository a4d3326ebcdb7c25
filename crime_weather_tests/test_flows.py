"""What the four flows have in common."""

import dagster as dg
import pytest

from crime_weather.cli import run
from crime_weather.flows.definitions import defs

ASSETS = ["taxi_trips", "taxi_vendor_totals", "full_wait_times", "dim_customer", "average_age"]


def test_each_flow_has_a_job_and_stopped_triggers():
    dg.Definitions.validate_loadable(defs)
    flows = next(option for option in run.params if option.name == "flow").type.choices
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
