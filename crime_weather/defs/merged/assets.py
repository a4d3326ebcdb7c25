"""Join the crimes to the weather, and publish them."""

from dataclasses import replace
from datetime import date, timedelta

import dagster as dg

from crime_weather import AssetCheck, DataError, Dataset, Results, Warehouse, table_spec
from crime_weather.defs.crime.schema import CRIME
from crime_weather.defs.merged.alerts import report_progress
from crime_weather.defs.merged.schema import MERGED, WEATHER_COLUMNS
from crime_weather.defs.merged.transforms import days_without_weather, join_weather
from crime_weather.lib.checks import SHRINK_CHECK
from crime_weather.lib.wording import counted, date_ranges

WEATHER_CHECK = AssetCheck(
    "crimes_have_weather", "Every crime's day has weather. The others are left out, and counted."
)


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
    formatted_crime: Dataset, formatted_weather: Dataset, warehouse: Warehouse
) -> Results:
    """Each crime with its day's weather, published as `dbo.CrimeWeatherMerged`."""
    lacking, issues = days_without_weather(
        formatted_crime.to_pandas(["Date"], origin=True), formatted_weather.to_pandas(["datetime"])
    )
    if lacking.all():
        raise DataError(
            f"No crime has weather: the crimes in {_extent(formatted_crime, 'Date')}, and the "
            f"weather in {_extent(formatted_weather, 'datetime')}. Get weather for the same dates."
        )
    matched = formatted_crime.without(lacking, issues)
    merged = matched.map_batches(join_weather, MERGED, weather=formatted_weather)
    # The weather's own counts are on its asset's page.
    merged = replace(
        merged, provenance=replace(merged.provenance, counts={"crimes": merged.counts})
    )
    merged = warehouse.publish(merged, by_day="Date", also=[formatted_weather])
    days = [date.fromisoformat(day) for day in issues["value"]]
    finding = f"No weather for {counted(merged.counts.unmatched, 'crime')}: {date_ranges(days)}"
    have_weather = WEATHER_CHECK.result(
        not days, finding if days else "Every crime has weather.", days=len(days)
    )
    yield merged.with_metadata(merged.date_range("Date")).result(have_weather, SHRINK_CHECK)


def _extent(dataset: Dataset, column: str) -> str:
    return f"{dataset.provenance.file_names} run from {dataset.date_range(column)['date range']}"
