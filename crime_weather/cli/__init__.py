"""The `crime-weather` command: a thin layer over Dagster's own API.

Each command imports what it needs, so that `--help` answers at once.
"""

import os
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import click
from dotenv import load_dotenv

_FLAG_VARIABLES = {
    "crime": "CW_CRIME_SOURCE",
    "weather": "CW_WEATHER_SOURCE",
    "to": "CW_DATABASE_URL",
}


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="crime-weather")
def commands() -> None:
    """Cleans Chicago's crime data, joins it to the daily weather, and publishes the result.

    Settings come from CW_ variables or a .env file in this folder. A flag beats both.
    """
    # As in Dagster's own commands, .env beats the shell.
    try:
        load_dotenv(".env", override=True, encoding="utf-8-sig")
    except UnicodeError:
        message = ".env is not UTF-8 text. Save it as that; PowerShell's > may not."
        raise click.ClickException(message) from None


module_option = click.option(
    "-m", "--module", metavar="MODULE", help="A module of yours whose `defs` have the flow."
)


def with_source_flags(command: Callable[..., None]) -> Callable[..., None]:
    @click.option(
        "--crime", metavar="SOURCE", help="A file, folder, glob, az://container/path, or portal."
    )
    @click.option("--weather", metavar="SOURCE", help="The same, or noaa or visualcrossing.")
    @click.option("--to", metavar="URL", help="The database, as a SQLAlchemy URL.")
    @wraps(command)
    def with_flags(**options: Any) -> None:
        # As variables, not run config, which Dagster would store with the password in it.
        for flag, variable in _FLAG_VARIABLES.items():
            if (value := options.pop(flag)) is not None:
                if not value.strip():
                    raise click.UsageError(f"--{flag} is empty.")
                os.environ[variable] = value
        command(**options)

    return with_flags


@commands.command()
@click.option(
    "--flow", metavar="NAME", help="Run this flow, such as taxi, in place of the main job."
)
@module_option
@with_source_flags
def run(flow: str | None, module: str | None) -> None:
    """Run the main job, or another flow."""
    from crime_weather.cli.run import run_job

    run_job(flow, module)


@commands.command()
@with_source_flags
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
@with_source_flags
def preview(asset: str, rows: int, profile: bool, module: str | None) -> None:
    """Show the first rows of any asset, and publish nothing."""
    from crime_weather.cli.preview import show

    show(asset, rows, profile, module)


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
