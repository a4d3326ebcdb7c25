"""A user's folder, with ways to run the real pipeline in it and to read what it published."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest import mock
from uuid import uuid4

import dagster as dg
import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from crime_weather import DataError, build_definitions
from crime_weather.all_definitions import defs as ALL_DEFINITIONS  # noqa: N812
from crime_weather.cli import commands
from crime_weather.defs.crime.schema import CHICAGO
from crime_weather.lib.definitions import launchpad_in
from crime_weather.lib.run_settings import RunSettings
from crime_weather.lib.settings import variable
from crime_weather.lib.sources.resource import Sources
from crime_weather.lib.work_folder import WorkFolder
from crime_weather_tests.history import light_instance
from crime_weather_tests.rows import as_csv, weather_days

REPOSITORY = Path(__file__).parent.parent
FLOWS = launchpad_in(ALL_DEFINITIONS).flows
MERGED = "crime_weather_merged"
QUIET = {"loggers": {"console": {"config": {"log_level": "WARNING"}}}}
MAIN_ASSETS = [
    "raw_crime",
    "raw_weather",
    "formatted_crime",
    "formatted_weather",
    "crime_weather_merged",
]
ALL_ASSETS = [*MAIN_ASSETS, "daily_crime_weather", "crime_forecast", "crime_weather_report"]
CONTENT = ["CrimeWeatherMerged", "CrimeWeatherIssues", "Weather", "WeatherForecast"]
RECORDS = ["CrimeWeatherChanges", "CrimeWeatherHeld", "CrimeWeatherLedger", "PipelineLoads"]
# For a test that sets the date, the same graph with the run's settings replaced.
_CURRENT = SimpleNamespace(run=None)
_ON_A_DATE = build_definitions(
    resources={"workspace": dg.ResourceDefinition(lambda _: _CURRENT.run)}
)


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
    def environment(self, **settings):
        """Sets the project's variables, and yields the settings of a run under them."""
        with mock.patch.dict(os.environ, self.variables(**settings)):
            run = RunSettings(zone=CHICAGO, run_id=uuid4().hex)
            run.today = self.today or run.today
            yield run

    @contextmanager
    def sources(self, **settings):
        with self.environment(**settings) as run, WorkFolder(run) as folder:
            yield Sources(folder, [flow.sources for flow in FLOWS])

    @contextmanager
    def holding_the_work_folder(self):
        with self.environment() as run, WorkFolder(run).locked():
            yield

    def materialize(self, *assets, config=None, tags=None, definitions=None, **settings):
        """Runs assets of the real graph. By default, those up to the merged table."""
        keys = frozenset(map(dg.AssetKey, assets or MAIN_ASSETS))
        with self.environment(**settings) as run:
            instance = light_instance()
            _CURRENT.run = run
            definitions = definitions or (_ON_A_DATE if self.today else ALL_DEFINITIONS)
            job = definitions.resolve_implicit_global_asset_job_def()
            result = job.execute_in_process(
                QUIET | ({"resources": {"workspace": {"config": config}}} if config else {}),
                instance,
                raise_on_error=False,
                tags=tags,
                asset_selection=list(keys),
            )
            return Outcome(result, instance)

    def run(self, *assets, **settings):
        """Runs assets, which must succeed."""
        outcome = self.materialize(*assets, **settings)
        if outcome.bugs:
            pytest.fail(outcome.bugs[0])
        if not outcome.success:
            raise DataError(outcome.causes[0])
        return outcome

    def publish(self, crimes=None, weather=None, assets=MAIN_ASSETS, **settings):
        if crimes is not None:
            self.write("crime.csv", crimes)
        if weather is not None:
            self.write("weather.csv", weather)
        return self.run(*assets, **settings)

    def report(self, crimes=None, weather=None, **settings):
        """Goes on from `publish` to the daily table and the report."""
        return self.publish(crimes, weather, ALL_ASSETS, **settings)

    def stops(self, crimes=None, weather=None, **settings):
        """The message of the stop that publishing must end in."""
        with pytest.raises(DataError) as stop:
            self.publish(crimes, weather, **settings)
        return str(stop.value)

    def flow_stops(self, asset, **settings):
        return self.stops(assets=[asset], **settings)

    def formatted_weather(self, weather=None, **settings):
        outcome = self.publish(None, weather, ["raw_weather", "formatted_weather"], **settings)
        return outcome.dataset.to_arrow().to_pylist()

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

    def invoke(self, *arguments, **settings):
        """The same, in this process."""
        try:
            with self.environment(**settings):
                result = CliRunner().invoke(commands, arguments, catch_exceptions=False)
        except DataError as stop:
            return 1, str(stop)
        return result.exit_code, result.output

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

    def tables(self, *names):
        """Every table that a load of the merged table writes."""
        return {name: self.table(name) for name in names or (*CONTENT, *RECORDS)}

    def loads(self, table="CrimeWeatherMerged"):
        return [load for load in self.table("PipelineLoads") if load["table_name"].endswith(table)]

    def merged(self):
        return self.table("CrimeWeatherMerged")

    def issues(self, *columns, table="CrimeWeatherIssues"):
        columns = columns or ("row", "column", "value", "rule", "action")
        return [tuple(row[name] for name in columns) for row in self.table(table)]


class Outcome:
    """What Dagster recorded of a run. The attributes that name no asset are the last one's."""

    def __init__(self, result, instance):
        self.success, self._result = result.success, result
        failures = [event.step_failure_data for event in result.get_step_failure_events()]
        self.bugs = [f.error.to_string() for f in failures if not f.user_failure_data]
        self.causes = [f.user_failure_data.description for f in failures if f.user_failure_data]
        self.causes += self.bugs
        kinds = {dg.DagsterEventType.ASSET_CHECK_EVALUATION, dg.DagsterEventType.HOOK_ERRORED}
        events = [entry.dagster_event for entry in instance.all_logs(result.run_id, kinds)]
        for event in events:
            assert not event.is_hook_event, event.event_specific_data.error.to_string()
        self.checks = {
            (check.asset_key.to_user_string(), check.check_name): check
            for check in (event.event_specific_data for event in events)
        }
        self.versions = {
            event.asset_key.to_user_string(): event.materialization.tags["dagster/data_version"]
            for event in result.get_asset_materialization_events()
        }
        self.metadata = {
            event.asset_key.to_user_string(): {
                name: entry.value for name, entry in event.materialization.metadata.items()
            }
            for event in result.get_asset_materialization_events()
        }

    @property
    def _last(self):
        return MERGED if MERGED in self.metadata else [*self.metadata][-1]

    @property
    def dataset(self):
        return self._result.output_for_node(self._last)

    @property
    def facts(self):
        return self.metadata[self._last]

    @property
    def accounts(self):
        return list(self.dataset.provenance.counts.values())

    @property
    def account(self):
        return self.accounts[0]

    @property
    def rows_written(self):
        return self.facts["rows written"]

    def finding(self, check):
        return self.checks[self._last, check].description


def in_order(rows):
    return sorted(rows, key=lambda row: [(value is None, value) for value in row.values()])
