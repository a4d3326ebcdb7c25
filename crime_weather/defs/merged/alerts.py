"""Ping after each load of the merged table, and alert when it stops advancing or lacks weather."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import dagster as dg

from crime_weather.defs.crime.schema import CHICAGO
from crime_weather.defs.merged.settings import LoadSettings
from crime_weather.lib.alerts import Alerts
from crime_weather.lib.run_settings import RunSettings
from crime_weather.lib.wording import counted, date_ranges

# Weather runs a few days behind, so this many days without it are normal.
UNMATCHED_DAYS = 7


@dg.success_hook(required_resource_keys={"workspace"})
def report_progress(context: dg.HookContext) -> None:
    run = context.resources.workspace
    merged: Any = context.op_output_values["result"]
    Alerts(run).heartbeat()
    load = merged.change
    if load.index.current.newest and not merged.provenance.is_sample:
        first, waiting = min(load.move.published_by_day), list(load.move.waiting_by_day)
        note_load(run, first, load.index.current.newest, waiting)


@dg.sensor(
    minimum_interval_seconds=3600,
    default_status=dg.DefaultSensorStatus.RUNNING,
    description="Alerts when the newest merged date has stopped advancing.",
)
def alert_on_stale_data() -> dg.SkipReason:
    check_progress(RunSettings(zone=CHICAGO))
    return dg.SkipReason("This sensor only alerts.")


def note_load(
    run: RunSettings, first: date, newest: tuple[date, date], unmatched: Sequence[date]
) -> None:
    """Take note of a load of real data. `newest` is the last date, and since when it is that."""
    alerts = Alerts(run)
    # A copy of what the database holds, so that the hourly sensor need not wake it.
    alerts.note("newest", "{} {}".format(*newest))
    check_progress(run)
    # Stray old dates from before the weather begins do not pile up.
    lacking = [day for day in unmatched if day > first]
    finding = f"Crimes on {counted(len(lacking), 'day')} have no weather: {date_ranges(lacking)}."
    alerts.episode("unmatched", finding if len(lacking) > UNMATCHED_DAYS else None)


def check_progress(run: RunSettings) -> None:
    alerts = Alerts(run)
    if noted := alerts.recall("newest"):
        newest, since = map(date.fromisoformat, noted.split())
        stale = (run.today - since).days > run.load(LoadSettings, only=["stale_days"]).stale_days
        finding = f"The newest merged date, {newest}, has not advanced since {since}."
        alerts.episode("stale", finding if stale else None)
