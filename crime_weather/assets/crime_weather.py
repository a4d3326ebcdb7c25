"""The main job, from the two sources to `dbo.CrimeWeatherMerged`."""

from datetime import timedelta

import dagster as dg

from crime_weather.assets import metadata
from crime_weather.assets.declaring import Events, Run, parsed_from, pipeline_asset, warning
from crime_weather.assets.raw import raw_asset
from crime_weather.defs.crime.schema import CRIME
from crime_weather.defs.merged.schema import MERGED, WEATHER_COLUMNS
from crime_weather.defs.weather.schema import WEATHER, WEATHER_READINGS
from crime_weather.lib.alerts import Alerts
from crime_weather.lib.cleaning.misread import READABLE_CHECK
from crime_weather.lib.row_counts import ACCOUNT_CHECK
from crime_weather.lib.warehouse.transaction import SHRINK_CHECK
from crime_weather.lib.wording import counted, date_ranges
from crime_weather.staging import Manifest
from crime_weather.steps.crime import format_crime
from crime_weather.steps.merging import merge_and_publish
from crime_weather.steps.publishing import is_sample
from crime_weather.steps.reading import RawManifest
from crime_weather.steps.weather import format_weather
from crime_weather.workspace import MAIN_FLOW

WEATHER_CHECK = "crimes_have_weather"

raw_crime = raw_asset("raw_crime", "crime_source", CRIME, "The crimes", MAIN_FLOW)
raw_weather = raw_asset("raw_weather", "weather_source", WEATHER_READINGS, "The weather", MAIN_FLOW)


@pipeline_asset(
    CRIME,
    MAIN_FLOW,
    blocking=(READABLE_CHECK,),
    lineage=parsed_from("raw_crime", CRIME),
    kinds={"pandas", "pandera"},
)
def formatted_crime(workspace: Run, raw_crime: RawManifest) -> Events:
    """Crimes typed and cleaned, with each ID once."""
    crimes = format_crime(workspace, "formatted_crime", raw_crime)
    yield dg.Output(crimes, metadata=metadata.staged(workspace.stage(crimes.asset), crimes, "Date"))


@pipeline_asset(
    WEATHER,
    MAIN_FLOW,
    blocking=(READABLE_CHECK,),
    lineage=parsed_from("raw_weather", WEATHER),
    kinds={"pandas", "pandera"},
)
def formatted_weather(workspace: Run, raw_weather: RawManifest) -> Events:
    """Weather typed and cleaned, with each day once and its unit settled."""
    weather = format_weather(workspace, "formatted_weather", raw_weather)
    stage = workspace.stage(weather.asset)
    yield dg.Output(
        weather,
        metadata={
            **metadata.staged(stage, weather, "datetime"),
            "temperature unit": stage.read(weather.parts[0])["temp_unit"][0].as_py(),
            "repeated days": weather.repeated_days,
            "forecast days left out": weather.forecast_days,
        },
    )


@pipeline_asset(
    MERGED,
    MAIN_FLOW,
    blocking=(ACCOUNT_CHECK,),
    warnings={
        WEATHER_CHECK: "Every crime's day has weather. The others are left out, and counted.",
        SHRINK_CHECK: "The table keeps every day that it had. Losing many stops the run.",
    },
    lineage={name: [("formatted_crime", name)] for name in CRIME.columns}
    | {published: [("formatted_weather", name)] for name, published in WEATHER_COLUMNS.items()},
    kinds={"pandas", "pandera", "sql"},
    freshness_policy=dg.FreshnessPolicy.time_window(timedelta(hours=50), timedelta(hours=26)),
)
def crime_weather_merged(
    workspace: Run, formatted_crime: Manifest, formatted_weather: Manifest
) -> Events:
    """Each crime with its day's weather, published as `dbo.CrimeWeatherMerged`."""
    merge = merge_and_publish(workspace, "crime_weather_merged", formatted_crime, formatted_weather)
    account, published, unmatched = merge.account, merge.published, merge.unmatched_days
    if workspace.publishes and not is_sample(merge.manifest):
        Alerts().merged(merge.days, unmatched, workspace.today)
    yield dg.AssetCheckResult(
        check_name=ACCOUNT_CHECK, passed=account.is_balanced, description=str(account)
    )
    no_weather = f"No weather for {counted(account.unmatched, 'crime')}: {date_ranges(unmatched)}"
    yield warning(WEATHER_CHECK, no_weather if unmatched else None, "Every crime has weather.")
    lost = f"Days no longer in the table: {date_ranges(published.lost_days)}"
    yield warning(SHRINK_CHECK, lost if published.lost_days else None, "No day was lost.")
    yield dg.Output(
        merge.manifest,
        metadata={
            **metadata.published(published),
            **metadata.accounted(account),
            "date range": f"{merge.days[0]} to {merge.days[-1]}",
            **metadata.counts_by_rule(workspace.stage(merge.manifest.asset), merge.manifest),
            "preview": metadata.preview(merge.first_rows),
        },
    )
