"""The `crime-weather` command: a thin layer over Dagster's own API.

Each command imports what it needs, so that `--help` answers at once.
"""

import os
import sys
from collections.abc import Callable
from functools import wraps
from io import TextIOWrapper
from typing import Any

import click
from dotenv import load_dotenv

_FLAG_VARIABLES = {
    "crime": "CW_CRIME_SOURCE",
    "weather": "CW_WEATHER_SOURCE",
    "to": "CW_DATABASE_URL",
    "mode": "CW_LOAD_MODE",
    "from_date": "CW_FROM_DATE",
    "until_date": "CW_UNTIL_DATE",
}


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="crime-weather")
def commands() -> None:
    """Clean Chicago's crime data, join it to the daily weather, and publish the result.

    Settings come from CW_ variables or a .env file in this folder. A flag beats both.
    """
    # A file's text may have letters that the terminal lacks.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # As in Dagster's own commands, .env beats the shell.
    try:
        load_dotenv(".env", override=True, encoding="utf-8-sig")
    except UnicodeError:
        message = ".env is not UTF-8 text. Save it as that; PowerShell's > may not."
        raise click.ClickException(message) from None


module_option = click.option(
    "-m", "--module", metavar="MODULE", help="A module of yours whose `defs` have the flow."
)


def flags(*options: Callable[[Any], Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command flags that stand for settings."""

    def add_to(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_flags(**given: Any) -> None:
            # As variables, not run config, which Dagster would store with the password in it.
            for flag, variable in _FLAG_VARIABLES.items():
                if (value := given.pop(flag, None)) is not None:
                    if not value.strip():
                        raise click.UsageError(f"--{flag.removesuffix('_date')} is empty.")
                    os.environ[variable] = value
            command(**given)

        decorated: Callable[..., None] = with_flags
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return add_to


TO = click.option("--to", metavar="URL", help="The database, as a SQLAlchemy URL.")
PLACES = (
    click.option(
        "--crime", metavar="SOURCE", help="A file, folder, glob, az://container/path, or portal."
    ),
    click.option("--weather", metavar="SOURCE", help="The same, or noaa or visualcrossing."),
    TO,
)
LOADING = (
    click.option(
        "--mode",
        type=click.Choice(["keep", "add", "replace"]),
        help="What becomes of the rows of earlier loads. The default is keep.",
    ),
    click.option("--from", "from_date", metavar="DATE", help="Do only the dates from this, anew."),
    click.option("--until", "until_date", metavar="DATE", help="And up to this one."),
)


@commands.command()
@click.option(
    "--flow", metavar="NAME", help="Run this flow, such as taxi, in place of the main job."
)
@module_option
@flags(*PLACES, *LOADING)
def run(flow: str | None, module: str | None) -> None:
    """Run the main job, or another flow."""
    from crime_weather.cli.run import run_job

    run_job(flow, module)


@commands.command()
@flags(*PLACES)
def check() -> None:
    """Try the sources and the database, and change nothing."""
    from crime_weather.cli.check import check_all

    check_all()


@commands.command()
@click.argument("asset")
@click.option(
    "--rows", default=5, show_default=True, type=click.IntRange(1, 1000), help="How many."
)
@click.option("--profile", is_flag=True, help="Read everything, and describe each column.")
@module_option
@flags(*PLACES)
def preview(asset: str, rows: int, profile: bool, module: str | None) -> None:
    """Show the first rows of any asset, and publish nothing."""
    from crime_weather.cli.preview import show

    show(asset, rows, profile, module)


@commands.command()
@click.argument("crime_id", metavar="ID")
@flags(TO)
def explain(crime_id: str) -> None:
    """Tell where a crime is and why, by its ID or its case number."""
    from crime_weather.cli.history import explain_crime

    explain_crime(crime_id)


@commands.command()
@flags(TO)
def undo() -> None:
    """Put the tables back as they were before the last load that changed them."""
    from crime_weather.cli.history import undo_last_load

    undo_last_load()


@commands.command()
@click.argument("table")
@flags(TO)
def compare(table: str) -> None:
    """Hold another table, such as Data Factory's, against the merged one."""
    from crime_weather.cli.compare import compare_with

    compare_with(table)


@commands.command()
@click.option("--port", default=3000, show_default=True, help="The port on 127.0.0.1.")
def ui(port: int) -> None:
    """Start the Dagster UI and its daemon."""
    from crime_weather.cli.ui import serve

    serve(port)


def main() -> None:
    try:
        # On Windows, Click would otherwise expand a glob into several arguments.
        commands(prog_name="crime-weather", windows_expand_args=False)
    except Exception as error:
        from crime_weather.lib.errors import DataError

        if not isinstance(error, DataError):
            raise
        click.echo(f"Stopped: {error}", err=True)
        sys.exit(1)
