"""What the merged table says: a row for each day, the next days' crimes, and the report.

The model and the charts are imported where they are needed, since their libraries are slow to load.
"""

import os
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from functools import partial
from importlib import import_module

import dagster as dg

from crime_weather import AssetCheck, Dataset, Results, RunSettings, Warehouse, table_spec
from crime_weather.defs.report.daily import daily_rows
from crime_weather.defs.report.inputs import Inputs, Origin
from crime_weather.defs.report.saving import save_page
from crime_weather.defs.report.schema import DAILY, DAILY_WEATHER, EFFECTS, FORECAST
from crime_weather.lib.frames import to_frame
from crime_weather.lib.parts import Part
from crime_weather.lib.schema import Schema

# The variable in which `crime-weather ui` tells its code location where it serves the page.
REPORT_LINK = "CRIME_WEATHER_REPORT_LINK"
COMPLETE_CHECK = AssetCheck("days_are_complete", "Few days have only a part of their crimes.")

_COUNTED = {"crimes": "ID", "arrests": "Arrest", "domestic": "Domestic"}
_LINK = os.environ.get(REPORT_LINK)


@dataclass(frozen=True)
class Forecast:
    rows: Part
    outlook: str


@dataclass(frozen=True)
class Report:
    effects: Part
    answer: str
    doubt: str | None
    whole_days: int
    page: str
    headline_png: str  # In Base64.


@dg.asset(
    deps=["crime_weather_merged"],
    **table_spec(
        "daily_crime_weather",
        DAILY,
        lineage={n: [("crime_weather_merged", _COUNTED.get(n, "Date"))] for n in DAILY.columns}
        | {name: [("formatted_weather", name)] for name in DAILY_WEATHER},
    ),
)
def daily_crime_weather(warehouse: Warehouse) -> Results:
    """Each day's counts, calendar and weather, published as `dbo.CrimeWeatherDaily`."""

    def publish() -> Dataset:
        inputs = Inputs(warehouse)
        days = daily_rows(inputs.day_counts(), inputs.weather)
        crimes = int(days["crimes"].sum())
        daily = inputs.merged.with_rows(DAILY, days, used=crimes, action="counted")
        # The merged table has been guarded against shrinking, and this one must follow it.
        return warehouse.publish(daily, guard="nothing")

    daily = warehouse.transact(publish)
    yield daily.with_metadata(daily.date_range("Date")).result()


@dg.asset(deps=["crime_weather_merged"], **table_spec("crime_forecast", FORECAST))
def crime_forecast(warehouse: Warehouse) -> Results:
    """The crimes expected on the next days, published as `dbo.CrimeForecast`."""

    def publish() -> Dataset:
        inputs = Inputs(warehouse)
        forecast = inputs.once(Forecast, partial(_forecast, inputs))
        published = _publish(warehouse, inputs, FORECAST, forecast.rows)
        return published.with_metadata({"forecast": forecast.outlook})

    forecast = warehouse.transact(publish)
    yield forecast.with_metadata(forecast.date_range("Date")).result()


@dg.asset(
    deps=["crime_weather_merged", "daily_crime_weather"],
    # The description is at the top of the asset's page, and the metadata at its end.
    description=(f"**[Open the report]({_LINK})**. " if _LINK else "")
    + "How crime goes with the weather: `report.html`, and `dbo.CrimeWeatherEffects`.",
    **table_spec(
        "crime_weather_report",
        EFFECTS,
        COMPLETE_CHECK,
        kinds={"pandas", "matplotlib", "sql"},
        metadata={"open the report": dg.MetadataValue.url(_LINK)} if _LINK else {},
    ),
)
def crime_weather_report(warehouse: Warehouse, workspace: RunSettings) -> Results:
    """Estimate the weather's effects, publish them, and write the page."""

    def publish() -> tuple[Dataset, Report]:
        origin = (inputs := Inputs(warehouse)).origin()
        report = inputs.once(Report, partial(_report, inputs, origin, workspace.today), origin)
        return _publish(warehouse, inputs, EFFECTS, report.effects), report

    effects, report = warehouse.transact(publish)
    # Last, so that whatever refuses the table also leaves the old page in place.
    path = save_page(warehouse.work_folder.path, report.page, effects.provenance.is_sample)
    chart = f"![Crimes against temperature](data:image/png;base64,{report.headline_png})"
    shown = {
        "answer": report.answer,
        "chart": dg.MetadataValue.md(chart),
        "report": dg.MetadataValue.path(path),
    }
    complete = COMPLETE_CHECK.result(
        not report.doubt, report.doubt or "The days look complete.", days=report.whole_days
    )
    yield effects.with_metadata(shown).result(complete)


def _forecast(inputs: Inputs) -> Forecast:
    from crime_weather.defs.report import days, findings, forecast

    chosen = days.choose_days(inputs.type_counts(), inputs.weather)
    rows = forecast.forecast_crimes(chosen)
    return Forecast(inputs.stage(rows), findings.outlook(chosen, rows))


def _report(inputs: Inputs, origin: Origin, today: date) -> Report:
    with ThreadPoolExecutor(1) as background:
        # Matplotlib loads while the database counts.
        background.submit(import_module, "crime_weather.defs.report.page")
        summary = inputs.summary()
    from crime_weather.defs.report import days, effects, findings, page

    chosen = days.choose_days(summary.by_type, inputs.weather)
    rows = effects.estimate_effects(chosen)
    text, picture = page.render(chosen, rows, summary, origin, today)
    answer, doubt = findings.answer(chosen, rows), findings.doubt(chosen)
    png = b64encode(picture).decode()
    return Report(inputs.stage(rows), answer, doubt, len(chosen.whole), text, png)


def _publish(warehouse: Warehouse, inputs: Inputs, schema: Schema, rows: Part) -> Dataset:
    merged = inputs.merged
    table = merged.with_rows(schema, to_frame(rows.read()), used=merged.rows, action="summed up")
    return warehouse.publish(table, guard="nothing")
