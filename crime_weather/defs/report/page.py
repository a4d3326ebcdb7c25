"""Make the report's one file, which has no script and loads nothing."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from crime_weather.defs.report import backtest, charts, figures, findings
from crime_weather.defs.report.days import FEWEST_CRIMES, Days
from crime_weather.defs.report.effects import Response, estimate_response, overall
from crime_weather.defs.report.forecast import can_forecast, predict
from crime_weather.defs.report.inputs import Origin
from crime_weather.defs.report.schema import ALL_CRIME, TEMP
from crime_weather.defs.report.summaries import MOST_DISTINCT, Summary
from crime_weather.lib.wording import counted, shortened, some_of

MOST_RULES = 40


@dataclass(frozen=True)
class _Hours:
    # The mean crimes in each hour of each weekday.
    means: np.ndarray
    timed: int
    at_midnight: int


def render(
    days: Days, effects: pd.DataFrame, summary: Summary, origin: Origin, today: date
) -> tuple[str, bytes]:
    """Return the page, and a picture of its headline chart."""
    response = None if effects.empty else estimate_response(days)
    ahead, hours = _forecast(days), _hours(days, summary.by_hour)
    with charts.style():
        drawn = _headline_charts(days, effects, response)
        picture = charts.as_png(drawn.get("against_temperature", drawn["over_time"]))
        if not ahead.empty:
            drawn["forecast"] = charts.forecast(days, ahead)
        if hours.at_midnight < hours.timed:
            drawn["by_hour"] = charts.by_hour(hours.means)
        if summary.by_place.any():
            drawn["map"] = charts.density_map(summary.by_place)
        pictures = {name: charts.as_svg(figure) for name, figure in drawn.items()}

    templates = Environment(
        loader=PackageLoader("crime_weather.defs.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"number": "{:,}".format}
    templates.filters |= {f.__name__: f for f in (counted, shortened, some_of)}
    known = days.whole.index.union(days.holes.index[days.holes > 0])
    missing = pd.date_range(known[0], known[-1]).difference(known).date
    page = templates.get_template("page.html").render(
        days=days,
        effects=effects,
        response=response,
        rankings={term: _ranking(rows) for term, rows in effects.groupby("term") if len(rows) > 1},
        ahead=ahead,
        backtest=backtest.backtest(days, backtest.recent_starts(days)),
        hours=hours,
        summary=summary,
        origin=origin,
        today=today,
        days_without_rows=sorted({*missing} - {*origin.unmatched_days}),
        charts=pictures,
        findings=findings,
        figures=figures,
        fewest_crimes=FEWEST_CRIMES,
        most_distinct=MOST_DISTINCT,
        most_rules=MOST_RULES,
        smoothed_days=charts.SMOOTHED_DAYS,
        tested_days=backtest.TESTED_DAYS,
    )
    return page, picture


def _headline_charts(
    days: Days, effects: pd.DataFrame, response: Response | None
) -> dict[str, Figure]:
    drawn = {"over_time": charts.over_time(days)}
    if response and (effect := overall(effects, TEMP)) is not None:
        drawn["against_temperature"] = charts.response_curve(response, effect["percent"], days.unit)
    elif days.whole[TEMP].notna().any():
        drawn["against_temperature"] = charts.against_temperature(days)
    return drawn


def _forecast(days: Days) -> pd.DataFrame:
    """Return the forecast of all crime by date, as `dbo.CrimeForecast` has it."""
    if not can_forecast(days):
        return pd.DataFrame()
    return predict(days.usable, days.counts[[ALL_CRIME]], days.ahead).set_index("Date")


def _hours(days: Days, by_hour: pd.DataFrame) -> _Hours:
    """Average over the whole days, since a month has some weekdays five times and some four."""
    rows = by_hour[by_hour["Date"].isin(days.whole.index)]
    totals = np.zeros((7, 24))
    np.add.at(totals, (rows["Date"].dt.day_of_week, rows["hour"]), rows["crimes"])
    occurrences = np.bincount(days.whole.index.day_of_week, minlength=7)[:, None]
    means = np.ma.divide(totals, occurrences)
    return _Hours(means, int(totals.sum()), int(rows["at_midnight"].sum()))


def _ranking(effects: pd.DataFrame) -> list[dict[str, object]]:
    """Return the rows of one term's table, with each figure's place along its bar in percent."""
    # One type that is all but unknown should not squeeze the bars of the others.
    lowest = np.clip(effects["percent_low"].min(), -100, 0)
    highest = np.clip(effects["percent_high"].max(), 0, 100)
    # The types that go furthest in the way that all crime goes come first.
    falls = effects.loc[effects["primary_type"] == ALL_CRIME, "percent"].sum() < 0

    def place(percent: float) -> float:
        return round(np.interp(percent, [lowest, highest], [0, 100]), 1)

    return [
        {
            "name": "All crime" if effect["primary_type"] == ALL_CRIME else effect["primary_type"],
            "is_total": effect["primary_type"] == ALL_CRIME,
            "is_unclear": effect["percent_low"] <= 0 <= effect["percent_high"],
            "percent": figures.interval(effect, figures.PERCENT),
            "crimes": figures.interval(effect, figures.CRIMES)[0],
            "places": [place(percent) for percent in effect[figures.PERCENT]],
            "zero": place(0),
        }
        for _, effect in effects.sort_values(
            "percent", ascending=bool(falls), kind="stable"
        ).iterrows()
    ]
