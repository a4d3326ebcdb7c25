"""A user's folder, with ways to run the real pipeline in it and to read what it published."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import dagster as dg
import pytest
import sqlalchemy as sa

from crime_weather.definitions import defs
from crime_weather.defs.crime.schema import CRIME
from crime_weather.defs.weather.schema import WEATHER_READINGS
from crime_weather.lib.errors import DataError
from crime_weather.lib.settings import variable
from crime_weather.steps.crime import format_crime
from crime_weather.steps.daily import publish_daily
from crime_weather.steps.merging import merge_and_publish
from crime_weather.steps.reading import read_source
from crime_weather.steps.report import publish_report
from crime_weather.steps.weather import format_weather
from crime_weather.workspace import Workspace
from crime_weather_tests.rows import as_csv, weather_days

REPOSITORY = Path(__file__).parent.parent
MAIN_ASSETS = [
    "raw_crime",
    "raw_weather",
    "formatted_crime",
    "formatted_weather",
    "crime_weather_merged",
]
ALL_ASSETS = [*MAIN_ASSETS, "daily_crime_weather", "crime_weather_report"]


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.today = None
        self.settings = {
            "crime_source": folder / "crime.csv",
            "weather_source": folder / "weather.csv",
            "database_url": f"duckdb:///{folder / 'data' / 'warehouse.duckdb'}",
            "work_dir": folder / "data" / "output",
            "retry_wait_seconds": 0.01,
        }
        self.write("weather.csv", weather_days())

    def write(self, name, content):
        """Writes rows as CSV, and text or bytes as they are."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = as_csv(content) if isinstance(content, list) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def variables(self, **settings):
        given = self.settings | settings
        return {variable(name): str(value) for name, value in given.items() if value is not None}

    @contextmanager
    def workspace(self, **settings):
        with mock.patch.dict(os.environ, self.variables(**settings)), Workspace() as workspace:
            workspace.today = self.today or workspace.today
            yield workspace

    def publish(self, crimes=None, weather=None, **settings):
        """Runs the main job's steps without Dagster around them, which is quicker."""
        if crimes is not None:
            self.write("crime.csv", crimes)
        if weather is not None:
            self.write("weather.csv", weather)
        with self.workspace(**settings) as workspace:
            raw = _commit(workspace, read_source(workspace, "raw_crime", "crime_source", CRIME))
            crime = _commit(workspace, format_crime(workspace, "formatted_crime", raw))
            return merge_and_publish(workspace, "crime_weather_merged", crime, _weather(workspace))

    def report(self, crimes=None, weather=None, **settings):
        """Goes on from `publish` to the daily table and the report."""
        merged = self.publish(crimes, weather, **settings).manifest
        with self.workspace(**settings) as workspace:
            daily, _ = publish_daily(workspace, "daily_crime_weather", _commit(workspace, merged))
            return publish_report(
                workspace, "crime_weather_report", _commit(workspace, daily), merged
            )

    def stops(self, crimes=None, weather=None, **settings):
        """The message of the stop that publishing must end in."""
        with pytest.raises(DataError) as stop:
            self.publish(crimes, weather, **settings)
        return str(stop.value)

    def formatted_weather(self, weather=None, **settings):
        if weather is not None:
            self.write("weather.csv", weather)
        with self.workspace(**settings) as workspace:
            manifest = _weather(workspace)
            return workspace.stage(manifest.asset).read(manifest.parts[0]).to_pylist()

    def materialize(self, *assets, config=None, tags=None, definitions=defs, **settings):
        """Runs assets in Dagster. By default, those up to the merged table."""
        with mock.patch.dict(os.environ, self.variables(**settings)):
            return Outcome(
                definitions.resolve_implicit_global_asset_job_def().execute_in_process(
                    {"resources": {"workspace": {"config": config or {}}}},
                    asset_selection=[dg.AssetKey(name) for name in assets or MAIN_ASSETS],
                    raise_on_error=False,
                    tags=tags,
                )
            )

    def run_step(self, step, **settings):
        """Runs a flow's step without Dagster around it."""
        with self.workspace(**settings) as workspace:
            return step(workspace, step.__name__)

    def step_stops(self, step, **settings):
        with pytest.raises(DataError) as stop:
            self.run_step(step, **settings)
        return str(stop.value)

    def start(self, *arguments, module="crime_weather", **settings):
        return subprocess.Popen(
            [sys.executable, "-m", module, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | self.variables(**settings),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def command(self, *arguments, **options):
        """The exit code and output of a command."""
        process = self.start(*arguments, **options)
        output, _ = process.communicate(timeout=300)
        return process.returncode, output

    def sql(self, statement):
        engine = sa.create_engine(self.settings["database_url"], poolclass=sa.NullPool)
        with engine.begin() as connection:
            result = connection.execute(sa.text(statement))
            return [dict(row) for row in result.mappings()] if result.returns_rows else None

    def name(self, table):
        return f'{self.settings.get("schema", "dbo")}."{table}"'

    def table(self, name):
        """The rows, in an order that depends on their values alone."""
        return in_order(self.sql(f"SELECT * FROM {self.name(name)}"))

    def loads(self, table="CrimeWeatherMerged"):
        return [load for load in self.table("PipelineLoads") if load["table_name"].endswith(table)]

    def merged(self):
        return self.table("CrimeWeatherMerged")

    def issues(self, *columns, table="CrimeWeatherIssues"):
        columns = columns or ("row", "column", "value", "rule", "action")
        return [tuple(row[name] for name in columns) for row in self.table(table)]


class Outcome:
    def __init__(self, result):
        self.success = result.success
        self.causes = [
            event.step_failure_data.user_failure_data.description
            if event.step_failure_data.user_failure_data
            else event.step_failure_data.error.to_string()
            for event in result.get_step_failure_events()
        ]
        self.checks = {
            (check.asset_key.to_user_string(), check.check_name): check
            for check in result.get_asset_check_evaluations()
        }
        self.metadata = {
            event.asset_key.to_user_string(): {
                name: entry.value for name, entry in event.materialization.metadata.items()
            }
            for event in result.get_asset_materialization_events()
        }


def in_order(rows):
    return sorted(rows, key=lambda row: [(value is None, value) for value in row.values()])


def _weather(workspace):
    raw = read_source(workspace, "raw_weather", "weather_source", WEATHER_READINGS)
    return _commit(
        workspace, format_weather(workspace, "formatted_weather", _commit(workspace, raw))
    )


def _commit(workspace, manifest):
    workspace.stage(manifest.asset).commit(manifest)
    return manifest
