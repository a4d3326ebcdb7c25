"""`crime-weather check`"""

from collections.abc import Callable
from functools import partial

import click

from crime_weather.defs.crime.assets import CRIME_SOURCE
from crime_weather.defs.crime.schema import CHICAGO, CRIME
from crime_weather.defs.main_job import FLOW
from crime_weather.defs.merged.schema import MERGED_TABLES
from crime_weather.defs.report.schema import DAILY, EFFECTS, FORECAST
from crime_weather.defs.weather.assets import WEATHER_SOURCE
from crime_weather.defs.weather.schema import WEATHER_READINGS
from crime_weather.lib.alerts import Alerts
from crime_weather.lib.errors import DataError
from crime_weather.lib.readers.limits import MB
from crime_weather.lib.run_settings import RunSettings
from crime_weather.lib.schema import Schema
from crime_weather.lib.sources.resource import Sources
from crime_weather.lib.sources.source import Source
from crime_weather.lib.warehouse.trial import trials
from crime_weather.lib.wording import counted, some_of
from crime_weather.lib.work_folder import WorkFolder


def check_all() -> None:
    sources = Sources(WorkFolder(RunSettings(zone=CHICAGO)), [FLOW.sources], most_bytes=MB)
    passed = [
        _report(source.name.replace("_", " "), partial(_read_headers, sources, source, schema))
        for source, schema in {CRIME_SOURCE: CRIME, WEATHER_SOURCE: WEATHER_READINGS}.items()
    ]
    # Each trial needs those before it to have passed.
    database = trials(sources.database, [*MERGED_TABLES, DAILY, EFFECTS, FORECAST])
    passed.append(all(_report(name, trial) for name, trial in database))
    if (alerts := Alerts(sources.run)).is_set_up:
        passed.append(_report("alert", partial(_send_test_alert, alerts)))
    if not all(passed):
        raise click.exceptions.Exit(1)


def _report(name: str, trial: Callable[[], str]) -> bool:
    try:
        click.echo(f"ok      {name}: {trial()}")
    except DataError as stop:
        click.echo(f"FAILED  {name}: {stop}")
        return False
    return True


def _send_test_alert(alerts: Alerts) -> str:
    alerts.send("This is a test from `crime-weather check`. Nothing is wrong.")
    return "CW_ALERT_URL accepted a test alert. See that it shows in your channel"


def _read_headers(sources: Sources, source: Source, schema: Schema) -> str:
    reader, files = source.reader(sources.run, schema), sources.listing(source).files
    if not files:
        return f"nothing new: {sources.listing(source).emptied}"
    tables = [table for file in files for table in sources.read_headers(source, file, reader)[0]]
    absent = dict.fromkeys(name for table in tables for name in table.absent)
    columns = f"all columns but {some_of(absent, 10)}" if absent else "all columns"
    return f"{sources.describe(source)}: {counted(len(files), 'file')}, with {columns}"
