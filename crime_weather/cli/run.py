"""`crime-weather run`"""

import logging
import sys
from textwrap import indent

import click
import dagster as dg

from crime_weather.cli.flows import find_flow
from crime_weather.cli.home import open_instance
from crime_weather.lib.checks import ROW_COUNTS_CHECK
from crime_weather.lib.errors import DataError
from crime_weather.lib.hooks import INTERRUPTED, was_interrupted
from crime_weather.lib.progress import log

_CHANGES = ("added", "changed", "removed", "kept")
_COUNTS = ("values nulled", "rows written")
_HEADLINES = ("average age", "answer", "forecast", "report")
_QUIET_DAGSTER = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run_job(name: str | None, module: str | None) -> None:
    definitions, flow = find_flow(name, module)
    log.addHandler(logging.StreamHandler(sys.stderr))
    with open_instance() as instance:
        result = definitions.resolve_job_def(flow.job_name).execute_in_process(
            _QUIET_DAGSTER, instance, raise_on_error=False
        )
    _print_summary(result)
    if not result.success:
        causes = dict.fromkeys(map(_cause, result.get_step_failure_events()))
        raise DataError("\n".join(causes) or INTERRUPTED)


def _print_summary(result: dg.ExecuteInProcessResult) -> None:
    checks = {(c.asset_key, c.check_name): c for c in result.get_asset_check_evaluations()}
    for event in result.get_asset_materialization_events():
        facts = {name: entry.value for name, entry in event.materialization.metadata.items()}
        if "dagster/table_name" not in facts:
            continue
        span = f", {facts['date range']}" if "date range" in facts else ""
        click.echo(f"Published {facts['dagster/table_name']}{span}")
        if counts := checks.get((event.materialization.asset_key, ROW_COUNTS_CHECK.name)):
            click.echo(indent(str(counts.description), "  "))
        if "rows added" in facts:
            click.echo("  " + ", ".join(f"{facts[f'rows {name}']:,} {name}" for name in _CHANGES))
        click.echo(
            "  " + "; ".join(f"{name}: {facts[name]:,}" for name in _COUNTS if name in facts)
        )
        for name in _HEADLINES:
            if name in facts:
                click.echo(f"  {name}: {facts[name]}")
    for check in checks.values():
        if not check.passed and check.severity == dg.AssetCheckSeverity.WARN:
            click.echo(f"Warning: {check.description}")


def _cause(event: dg.DagsterEvent) -> str:
    failure = event.step_failure_data
    if failure.user_failure_data:
        return str(failure.user_failure_data.description)
    if was_interrupted(event):
        return INTERRUPTED
    error = failure.error and (failure.error.cause or failure.error)
    return (
        f"{event.step_key} failed. {error.message.strip() if error else ''} See `crime-weather ui`."
    )
