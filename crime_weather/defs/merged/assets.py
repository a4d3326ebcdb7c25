"""Join the crimes to the weather, and publish them beside the rows of earlier loads."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

import dagster as dg

from crime_weather import Dataset, Results, Sources, Warehouse, table_spec
from crime_weather.defs.crime.assets import CRIME_SOURCE
from crime_weather.defs.crime.schema import CRIME
from crime_weather.defs.merged.alerts import report_progress
from crime_weather.defs.merged.contents import WEATHER_CHECK, describe_days, weather_result
from crime_weather.defs.merged.load import Load
from crime_weather.defs.merged.schema import MERGED, WEATHER_COLUMNS
from crime_weather.defs.weather.assets import WEATHER_SOURCE
from crime_weather.lib.checks import SCHEMA_CHECK, SHRINK_CHECK
from crime_weather.lib.metadata import schema_result
from crime_weather.lib.progress import log
from crime_weather.lib.sources.listing import Connector


@dg.asset(
    **table_spec(
        "crime_weather_merged",
        MERGED,
        WEATHER_CHECK,
        SHRINK_CHECK,
        lineage={name: [("formatted_crime", name)] for name in CRIME.columns}
        | {published: [("formatted_weather", name)] for name, published in WEATHER_COLUMNS.items()},
        freshness_policy=dg.FreshnessPolicy.time_window(timedelta(hours=50), timedelta(hours=26)),
        hooks={report_progress},
    )
)
def crime_weather_merged(
    formatted_crime: Dataset, formatted_weather: Dataset, sources: Sources, warehouse: Warehouse
) -> Results:
    """Each crime with its day's weather, published as `dbo.CrimeWeatherMerged`."""
    connectors = sources.connector(CRIME_SOURCE), sources.connector(WEATHER_SOURCE)
    provenance = formatted_crime.with_inputs(formatted_weather).provenance
    _warn_of_unused_dates(sources, connectors)
    load = partial(Load, formatted_crime, formatted_weather, connectors)
    merged = warehouse.load(MERGED, provenance, load)
    move = merged.change.move
    have_weather = weather_result(move.waiting_by_day, move.after.weather)
    validated = schema_result(MERGED, move.rows_validated, int(move.inserted.sum()))
    merged = replace(merged, checks={**merged.checks, SCHEMA_CHECK.name: validated})
    yield merged.with_metadata(describe_days(move.published_by_day)).result(
        have_weather, SHRINK_CHECK
    )


def _warn_of_unused_dates(sources: Sources, connectors: tuple[Connector, ...]) -> None:
    if any(map(sources.run.given, ("start_date", "end_date"))) and not any(
        c.span for c in connectors
    ):
        log.warning(
            "CW_START_DATE and CW_END_DATE only say what feeds fetch, and these sources are files. "
            "To load only some dates, use --from and --until, or from_date and until_date in the "
            "Launchpad."
        )
