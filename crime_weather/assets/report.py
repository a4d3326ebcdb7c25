"""What the merged table says: a row for each day, the weather's effects, and the report."""

import os

import dagster as dg

from crime_weather.assets import metadata
from crime_weather.assets.declaring import Events, Run, pipeline_asset, warning
from crime_weather.defs.report.schema import DAILY, DAILY_WEATHER, EFFECTS
from crime_weather.lib.row_counts import ACCOUNT_CHECK
from crime_weather.staging import Manifest
from crime_weather.steps.daily import publish_daily
from crime_weather.steps.merging import MergedManifest
from crime_weather.steps.report import publish_report
from crime_weather.workspace import MAIN_FLOW, REPORT_LINK

COMPLETE_CHECK = "days_are_complete"
_COUNTED = {"crimes": "ID", "arrests": "Arrest", "domestic": "Domestic"}
_LINK = os.environ.get(REPORT_LINK)


@pipeline_asset(
    DAILY,
    MAIN_FLOW,
    blocking=(ACCOUNT_CHECK,),
    lineage={name: [("crime_weather_merged", _COUNTED.get(name, "Date"))] for name in DAILY.columns}
    | {name: [("formatted_weather", name)] for name in DAILY_WEATHER},
    kinds={"pandas", "pandera", "sql"},
)
def daily_crime_weather(workspace: Run, crime_weather_merged: MergedManifest) -> Events:
    """Each day's counts, calendar and weather, published as `dbo.CrimeWeatherDaily`."""
    days, published = publish_daily(workspace, "daily_crime_weather", crime_weather_merged)
    staged = metadata.staged(workspace.stage(days.asset), days, "Date")
    yield dg.Output(days, metadata=staged | metadata.published(published))


@pipeline_asset(
    EFFECTS,
    MAIN_FLOW,
    warnings={COMPLETE_CHECK: "Few of the days in the model look incomplete."},
    kinds={"pandas", "matplotlib", "sql"},
    metadata={"open the report": dg.MetadataValue.url(_LINK)} if _LINK else {},
)
def crime_weather_report(
    workspace: Run, daily_crime_weather: Manifest, crime_weather_merged: MergedManifest
) -> Events:
    """How crime goes with the weather: `report.html`, and `dbo.CrimeWeatherEffects`."""
    report = publish_report(
        workspace, "crime_weather_report", daily_crime_weather, crime_weather_merged
    )
    yield warning(COMPLETE_CHECK, report.rendered.doubt, "The days look complete.")
    picture = f"data:image/png;base64,{report.rendered.headline_png}"
    yield dg.Output(
        report.manifest,
        metadata={
            **metadata.staged(workspace.stage(report.manifest.asset), report.manifest),
            **metadata.published(report.published),
            "answer": report.rendered.answer,
            "chart": dg.MetadataValue.md(f"![Crimes against temperature]({picture})"),
            "report": dg.MetadataValue.path(report.path),
        },
    )
