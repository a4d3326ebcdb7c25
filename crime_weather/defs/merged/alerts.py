"""Ping after each load of the merged table, and alert when it stops advancing or lacks weather."""

from collections.abc import Sequence
from datetime import date
from typing import cast

import dagster as dg

from crime_weather import Dataset
from crime_weather.defs.crime.schema import CHICAGO
from crime_weather.lib.alerts import Alerts
from crime_weather.lib.run_settings import RunSettings
from crime_weather.lib.settings import Settings, setting
from crime_weather.lib.wording import counted, date_ranges

# Weather runs a few days behind, so this many days without it are normal.
UNMATCHED_DAYS = 7


class AlertSettings(Settings):
    stale_days: int = setting(
        3, "Alert when the newest merged date has not advanced for longer than this.", ge=0
    )


@dg.success_hook(required_resource_keys={"workspace"})
def report_progress(context: dg.HookContext) -> None:
    run, merged = context.resources.workspace, cast(Dataset, context.op_output_values["result"])
    Alerts(run).heartbeat()
    if not merged.provenance.is_sample:
        first, last = map(date.fromisoformat, merged.metadata["date range"].split(" to "))
        entries = merged.issues().to_pylist()
        unmatched = [date.fromisoformat(e["value"]) for e in entries if e["rule"] == "no_weather"]
        note_load(run, first, last, unmatched)


@dg.sensor(
    minimum_interval_seconds=3600,
    default_status=dg.DefaultSensorStatus.RUNNING,
    description="Alerts when the newest merged date has stopped advancing.",
)
def alert_on_stale_data() -> dg.SkipReason:
    check_progress(RunSettings(zone=CHICAGO))
    return dg.SkipReason("This sensor only alerts.")


def note_load(run: RunSettings, first: date, last: date, unmatched: Sequence[date]) -> None:
    """Take note of a successful load of real data."""
    alerts = Alerts(run)
    if alerts.recall("newest").partition(" ")[0] != str(last):
        alerts.note("newest", f"{last} {run.today}")
    check_progress(run)
    # Stray old dates from before the weather begins do not pile up.
    lacking = [day for day in unmatched if day > first]
    finding = f"Crimes on {counted(len(lacking), 'day')} have no weather: {date_ranges(lacking)}."
    alerts.episode("unmatched", finding if len(lacking) > UNMATCHED_DAYS else None)


def check_progress(run: RunSettings) -> None:
    alerts = Alerts(run)
    if noted := alerts.recall("newest"):
        newest, since = map(date.fromisoformat, noted.split())
        stale = (run.today - since).days > run.load(AlertSettings, only=["stale_days"]).stale_days
        finding = f"The newest merged date, {newest}, has not advanced since {since}."
        alerts.episode("stale", finding if stale else None)
