"""`crime-weather check`"""

from collections.abc import Callable
from functools import partial

import click

from crime_weather.defs.crime.schema import CRIME
from crime_weather.defs.merged.schema import MERGED
from crime_weather.defs.report.schema import DAILY, EFFECTS
from crime_weather.defs.weather.schema import WEATHER_READINGS
from crime_weather.lib.audit import ISSUES
from crime_weather.lib.errors import DataError
from crime_weather.lib.readers.containers import Reader, naming_faults
from crime_weather.lib.schema import Schema
from crime_weather.lib.warehouse.connection import Warehouse
from crime_weather.lib.warehouse.trial import trials
from crime_weather.lib.wording import counted, some_of
from crime_weather.workspace import Workspace


def check_all() -> None:
    with Workspace() as workspace:
        sources = {"crime_source": CRIME, "weather_source": WEATHER_READINGS}
        passed = [
            _report(setting.replace("_", " "), partial(_read_headers, workspace, setting, schema))
            for setting, schema in sources.items()
        ]
        # Each trial needs those before it to have passed.
        database = trials(Warehouse(workspace.settings), [MERGED, ISSUES, DAILY, EFFECTS])
        passed.append(all(_report(name, trial) for name, trial in database))
    if not all(passed):
        raise click.exceptions.Exit(1)


def _report(name: str, trial: Callable[[], str]) -> bool:
    try:
        click.echo(f"ok      {name}: {trial()}")
    except DataError as stop:
        click.echo(f"FAILED  {name}: {stop}")
        return False
    return True


def _read_headers(workspace: Workspace, setting: str, schema: Schema) -> str:
    reader = Reader(schema, workspace.settings.encoding, workspace.settings.batch_bytes)
    files = list(workspace.source(setting).glance())
    absent: dict[str, None] = {}
    for file, opening in files:
        with naming_faults(file.name), opening as stream:
            for table in reader.tables(file, stream):
                if not isinstance(table, str):
                    absent |= dict.fromkeys(table.header.absent)
    columns = f"all columns but {some_of(absent, 10)}" if absent else "all columns"
    return f"{workspace.describe(setting)}: {counted(len(files), 'file')}, with {columns}"
