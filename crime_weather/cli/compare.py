"""`crime-weather compare`"""

import click

from crime_weather.defs.merged.causes import DOCUMENTED
from crime_weather.defs.merged.compare import Comparison
from crime_weather.lib.errors import DataError
from crime_weather.lib.retries import as_step_failure
from crime_weather.lib.run_settings import RunSettings
from crime_weather.lib.warehouse.connection import Database
from crime_weather.lib.wording import counted


@as_step_failure()
def compare_with(name: str) -> None:
    database = Database(RunSettings().settings)
    if not database.backend.exists:
        raise DataError(f"There is no {database}. Run `crime-weather run` first.")
    folder = database.settings.work_path
    folder.mkdir(parents=True, exist_ok=True)
    found = database.read(lambda connection: Comparison(connection, database.backend, name, folder))

    click.echo(f"There: {found.theirs}, with {counted(found.their_rows, 'row')}")
    click.echo(f"Here:  {found.ours}, with {counted(found.our_rows, 'row')}")
    click.echo(f"Alike in every shared column: {counted(found.rows_alike, 'row')}")
    notes = {
        "Columns only there, which is unexplained": found.columns_only_there,
        "Columns only here": found.columns_only_here,
        "Types that change": [f"{n} ({old} to {new})" for n, (old, new) in found.retyped.items()],
    }
    for label, names in notes.items():
        if names:
            click.echo(f"{label}: {', '.join(names)}")
    if found.differences:
        click.echo(f"\n{_line('Column', 'Rows', 'Cause', 'Example IDs')}")
    for (column, cause), difference in sorted(found.differences.items()):
        why = cause if cause in DOCUMENTED else f"UNEXPLAINED: {cause}"
        examples = ", ".join(map(str, difference.examples))
        click.echo(_line(column, f"{difference.rows:,}", why, examples))
    if found.unexplained:
        click.echo(f"\nWithout a documented cause: {counted(found.unexplained, 'difference')}.")
        raise click.exceptions.Exit(1)
    click.echo("\nEvery difference has a documented cause.")


def _line(column: str, rows: str, cause: str, examples: str) -> str:
    return f"{column:<21}{rows:>10}  {cause:<49}{examples}".rstrip()
