"""What the merged table says: a row for each day, the weather's effects, and the report."""

import os
from base64 import b64encode
from datetime import date
from functools import partial
from pathlib import Path

import dagster as dg
import pyarrow as pa
import sqlalchemy as sa

from crime_weather import BIGINT, DATE, AssetCheck, Dataset, Results, Warehouse, table_spec
from crime_weather.defs.merged.schema import MERGED, MERGED_ISSUES
from crime_weather.defs.report.daily import daily_rows
from crime_weather.defs.report.schema import DAILY, DAILY_WEATHER, EFFECTS
from crime_weather.defs.report.summaries import combine, summarize_batch
from crime_weather.defs.weather.schema import WEATHER
from crime_weather.lib.cleaning.issues import tally
from crime_weather.lib.files import write_atomically
from crime_weather.lib.frames import to_frame
from crime_weather.lib.parallel import on_all_cores
from crime_weather.lib.warehouse.loads import counts_of

REPORT_FILE = "report.html"
# The variable in which `crime-weather ui` tells its code location where it serves that file.
REPORT_LINK = "CRIME_WEATHER_REPORT_LINK"
SAMPLE_BANNER = "<strong>This is the made-up sample."
COMPLETE_CHECK = AssetCheck("days_are_complete", "Few of the days in the model look incomplete.")

_COUNTED = {"crimes": "ID", "arrests": "Arrest", "domestic": "Domestic"}
_LINK = os.environ.get(REPORT_LINK)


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
        merged = warehouse.table(MERGED)
        crimes = merged.table.c
        sums = (sa.func.sum(sa.cast(crimes[name], sa.Integer)) for name in ("Arrest", "Domestic"))
        counts = merged.query(
            sa.select(crimes.Date, sa.func.count(), *sums).group_by(crimes.Date),
            pa.schema({"Date": DATE, **dict.fromkeys(_COUNTED, BIGINT)}),
        )
        days = daily_rows(to_frame(counts), warehouse.table(WEATHER).to_pandas())
        daily = merged.with_rows(DAILY, days, used=int(days["crimes"].sum()), action="counted")
        # The merged table has been guarded against shrinking, and this one must follow it.
        return warehouse.publish(daily, guard="nothing")

    daily = warehouse.transact(publish)
    yield daily.with_metadata(daily.date_range("Date")).result()


@dg.asset(
    deps=["crime_weather_merged", "daily_crime_weather"],
    **table_spec(
        "crime_weather_report",
        EFFECTS,
        COMPLETE_CHECK,
        kinds={"pandas", "matplotlib", "sql"},
        metadata={"open the report": dg.MetadataValue.url(_LINK)} if _LINK else {},
    ),
)
def crime_weather_report(warehouse: Warehouse) -> Results:
    """How crime goes with the weather: `report.html`, and `dbo.CrimeWeatherEffects`."""
    # The libraries behind these take a second to import.
    from crime_weather.defs.report import effects, findings, page

    merged, issues = warehouse.table(MERGED), warehouse.table(MERGED_ISSUES).to_arrow()
    summary = combine(list(on_all_cores(partial(summarize_batch, b) for b in merged.batches())))
    study = effects.study(warehouse.table(DAILY).to_pandas().sort_values("Date"), summary.by_type)
    entries = issues.to_pylist()
    provenance = page.Provenance(
        [file.name for files in merged.provenance.files.values() for file in files],
        merged.provenance.is_sample,
        counts_of(merged.last_load),
        to_frame(tally(issues)),
        sorted(date.fromisoformat(e["value"]) for e in entries if e["rule"] == "no_weather"),
    )
    text, picture = page.render(study, summary, provenance)
    estimates = merged.with_rows(EFFECTS, study.effects, used=merged.rows, action="summed up")
    estimates = warehouse.publish(estimates, guard="nothing")
    # Last, so that whatever refuses the table also leaves the old page in place.
    path = _save(text, warehouse.work_folder.path / REPORT_FILE, provenance.is_sample)
    chart = f"![Crimes against temperature](data:image/png;base64,{b64encode(picture).decode()})"
    shown = {
        "answer": findings.answer(study),
        "chart": dg.MetadataValue.md(chart),
        "report": dg.MetadataValue.path(path),
    }
    doubt = findings.doubt(study)
    complete = COMPLETE_CHECK.result(
        not doubt, doubt or "The days look complete.", days=len(study.usable)
    )
    yield estimates.with_metadata(shown).result(complete)


def _save(text: str, path: Path, is_sample: bool) -> Path:
    if is_sample and path.is_file() and SAMPLE_BANNER not in path.read_text("utf-8"):
        path = path.with_stem("sample-report")
    write_atomically(path, text)
    return path
