"""`crime-weather run`"""

import logging
import sys
from importlib import import_module
from textwrap import indent

import click
import dagster as dg

from crime_weather.assets.declaring import INTERRUPTED
from crime_weather.cli.home import open_instance
from crime_weather.lib.errors import DataError
from crime_weather.lib.progress import log
from crime_weather.lib.row_counts import ACCOUNT_CHECK
from crime_weather.workspace import MAIN_FLOW

_COUNTS = ("values nulled", "rows written")
_HEADLINES = ("average age", "answer", "report")
_QUIET_DAGSTER = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run_job(flow: str | None) -> None:
    location = import_module(f"crime_weather{'.flows' if flow else ''}.definitions")
    log.addHandler(logging.StreamHandler(sys.stderr))
    with open_instance() as instance:
        result = location.defs.resolve_job_def(f"{flow or MAIN_FLOW}_job").execute_in_process(
            _QUIET_DAGSTER, instance, raise_on_error=False
        )
    _print_summary(result)
    if not result.success:
        causes = dict.fromkeys(map(_cause, result.get_step_failure_events()))
        raise DataError("\n".join(causes) or INTERRUPTED)


def _print_summary(result: dg.ExecuteInProcessResult) -> None:
    checks = result.get_asset_check_evaluations()
    for event in result.get_asset_materialization_events():
        facts = {name: entry.value for name, entry in event.materialization.metadata.items()}
        if "dagster/table_name" not in facts:
            continue
        span = f", {facts['date range']}" if "date range" in facts else ""
        click.echo(f"Published {facts['dagster/table_name']}{span}")
        for check in checks:
            is_account = (check.asset_key, check.check_name) == (event.asset_key, ACCOUNT_CHECK)
            if is_account and check.description:
                click.echo(indent(check.description, "  "))
        click.echo(
            "  " + "; ".join(f"{name}: {facts[name]:,}" for name in _COUNTS if name in facts)
        )
        for name in _HEADLINES:
            if name in facts:
                click.echo(f"  {name}: {facts[name]}")
    for check in checks:
        if not check.passed and check.severity == dg.AssetCheckSeverity.WARN:
            click.echo(f"Warning: {check.description}")


def _cause(event: dg.DagsterEvent) -> str:
    failure = event.step_failure_data
    if failure.user_failure_data:
        return str(failure.user_failure_data.description)
    error = failure.error and (failure.error.cause or failure.error)
    if error and error.cls_name == dg.DagsterExecutionInterruptedError.__name__:
        return INTERRUPTED
    return (
        f"{event.step_key} failed. {error.message.strip() if error else ''} See `crime-weather ui`."
    )
