"""Makes the report's one file, which has no script and loads nothing."""

from dataclasses import dataclass
from datetime import date

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from crime_weather.defs.report import charts, findings
from crime_weather.defs.report.effects import Study
from crime_weather.defs.report.schema import TEMP, WET_DAY
from crime_weather.defs.report.summaries import MOST_DISTINCT, Summary
from crime_weather.lib.row_counts import RowCounts
from crime_weather.lib.wording import counted, date_ranges, shortened, some_of


@dataclass(frozen=True)
class Provenance:
    """Where the merged rows came from, and what was left out on the way."""

    files: list[str]
    is_sample: bool
    account: RowCounts
    rules: pd.DataFrame
    unmatched_days: list[date]


def render(study: Study, summary: Summary, provenance: Provenance) -> tuple[str, bytes]:
    """The page, and a picture of its headline chart."""
    with charts.style():
        drawn = {"over_time": charts.over_time(study)}
        if study.days[TEMP].notna().any():
            drawn["against_temperature"] = charts.against_temperature(study)
        for term, label in {
            TEMP: f"Crimes a day per °{study.unit}",
            WET_DAY: "Crimes a day, wet minus dry",
        }.items():
            if (study.effects["term"] == term).sum() > 1:
                drawn[term] = charts.by_type(study, term, label)
        if summary.by_hour.any():
            drawn["by_hour"] = charts.by_hour(summary.by_hour)
        if summary.by_place.any():
            drawn["map"] = charts.density_map(summary.by_place)
        pictures = {name: charts.as_svg(figure) for name, figure in drawn.items()}
        picture = charts.as_png(drawn.get("against_temperature", drawn["over_time"]))

    templates = Environment(
        loader=PackageLoader("crime_weather.defs.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"number": "{:,}".format}
    templates.filters |= {f.__name__: f for f in (counted, date_ranges, shortened, some_of)}
    days = study.days.index
    missing = pd.date_range(days[0], days[-1]).difference(days).date
    page = templates.get_template("page.html").render(
        study=study,
        summary=summary,
        provenance=provenance,
        findings=findings,
        charts=pictures,
        effects=_effects_by_type(study.effects),
        days_without_crimes=sorted({*missing} - {*provenance.unmatched_days}),
        most_distinct=MOST_DISTINCT,
        most_types=charts.MOST_TYPES,
        smoothed_days=charts.SMOOTHED_DAYS,
    )
    return page, picture


def _effects_by_type(effects: pd.DataFrame) -> dict[str, list[tuple[str, ...]]]:
    by_type: dict[str, list[tuple[str, ...]]] = {}
    for effect in effects.to_dict("records"):
        by_type.setdefault(effect["primary_type"], []).append(findings.figures(effect))
    return by_type
