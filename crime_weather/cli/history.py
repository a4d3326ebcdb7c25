"""`crime-weather explain` and `crime-weather undo`"""

import logging
import sys
from functools import partial
from uuid import uuid4

import click

from crime_weather.defs.crime.schema import CHICAGO
from crime_weather.defs.main_job import FLOW
from crime_weather.defs.merged.explain import explain
from crime_weather.defs.merged.schema import MERGED, MERGED_TABLES
from crime_weather.defs.merged.take_over import GiveBack, can_give_back
from crime_weather.defs.merged.undo import Undo
from crime_weather.defs.report.schema import DAILY, EFFECTS, FORECAST
from crime_weather.lib.errors import DataError
from crime_weather.lib.io_manager import DatasetIOManager
from crime_weather.lib.progress import log
from crime_weather.lib.provenance import Provenance
from crime_weather.lib.resources import assets_of
from crime_weather.lib.run_settings import RunSettings
from crime_weather.lib.sources.resource import Sources
from crime_weather.lib.warehouse.connection import Database
from crime_weather.lib.warehouse.resource import Warehouse
from crime_weather.lib.wording import some_of
from crime_weather.lib.work_folder import WorkFolder


def explain_crime(wanted: str) -> None:
    database = Database(RunSettings().settings)
    _check_exists(database)
    lines = database.read(lambda connection: explain(connection, database.backend, wanted))
    click.echo("\n".join(lines) or f"Nothing is known of {wanted} in {database}.")
    if not lines:
        raise click.exceptions.Exit(1)


def undo_last_load() -> None:
    log.addHandler(logging.StreamHandler(sys.stderr))
    with WorkFolder(RunSettings(zone=CHICAGO, run_id=f"undo-{uuid4()}")) as folder:
        warehouse, assets = Warehouse(folder), assets_of([FLOW])
        _check_exists(database := warehouse.database)
        datasets = DatasetIOManager(assets, Sources(folder, [FLOW.sources]), warehouse)
        names = list(assets)

        def undo() -> Undo | GiveBack:
            if database.read(lambda connection: can_give_back(connection, database.backend)):
                tables = [*MERGED_TABLES, DAILY, EFFECTS, FORECAST]
                change = warehouse.load(MERGED, Provenance(), partial(GiveBack, tables)).change
                assert isinstance(change, GiveBack)
                return change
            merged = warehouse.load(MERGED, Provenance(), Undo)
            # In the same transaction, so that no table is left showing the undone load.
            for name in names[names.index("crime_weather_merged") + 1 :]:
                datasets.compute(name)
            assert isinstance(merged.change, Undo)
            return merged.change

        done = warehouse.transact(undo)
    click.echo(f"{done.name} is as it was before its last change, with {done.rows_held:,} rows")
    if isinstance(done, GiveBack):
        click.echo("It is the table that was taken over. Runs stop until it is taken over again.")
        return
    click.echo("  " + "; ".join(f"{name}: {count:,}" for name, count in done.metadata.items()))
    if passed_over := [location for location, _ in done.ledger.index.brought]:
        click.echo(f"Later runs pass over {some_of(passed_over)} until there is a new version.")


def _check_exists(database: Database) -> None:
    if not database.backend.exists:
        raise DataError(f"There is no {database}. Run `crime-weather run` first.")
