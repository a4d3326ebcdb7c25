"""Put the results, and what the model had to make do with, into sentences."""

import pandas as pd

from crime_weather.defs.report import figures
from crime_weather.defs.report.days import FEWEST_CRIMES, FEWEST_DAYS, Days, are_enough
from crime_weather.defs.report.effects import Response, overall
from crime_weather.defs.report.schema import ALL_CRIME, DAYS_AHEAD, TEMP, WET_DAY
from crime_weather.lib.wording import counted, shortened

MOST_THIN_DAYS = 0.05
LEADERS = 3
DEGREES = {"C": "degree Celsius", "F": "degree Fahrenheit"}


def answer(days: Days, effects: pd.DataFrame) -> str:
    """Say how crime goes with the temperature, or why that is unknown."""
    if (effect := overall(effects, TEMP)) is None:
        alike = "the weather varies too little, apart from the calendar"
        return f"Nothing can be estimated: {_shortage(days) or alike}."
    return _goes_with(f"Each {DEGREES[days.unit]} warmer", effect)


def wet_day_answer(effects: pd.DataFrame) -> str | None:
    """Say how crime goes with rain or snow."""
    effect = overall(effects, WET_DAY)
    return None if effect is None else _goes_with("Rain or snow", effect)


def shape(response: Response, unit: str) -> str:
    """Say whether a degree counts for the same on cold days and on warm ones."""
    if not response.bends:
        return "The data shows no clear difference between a degree on cold days and on warm ones."
    colder, warmer = map(figures.signed, response.slopes)
    return (
        f"The response is not a line: a degree goes with {colder}% below "
        f"{figures.degrees(response.median, unit)}, and with {warmer}% above."
    )


def leaders(effects: pd.DataFrame, term: str) -> str:
    """Name the types that rise most and that fall most, of those whose interval excludes zero."""
    types = effects[(effects["primary_type"] != ALL_CRIME) & (effects["term"] == term)]
    rises = _named(types[types["percent_low"] > 0].nlargest(LEADERS, "percent"))
    falls = _named(types[types["percent_high"] < 0].nsmallest(LEADERS, "percent"))
    found = [("rise", rises), ("fall", falls)][:: 1 if term == TEMP else -1]
    sentences = [f"The largest clear {way} is in {names}." for way, names in found if names]
    return " ".join(sentences) or "No type shows a clear difference."


def left_out(days: Days) -> str | None:
    """Say which days were too thin to be whole."""
    if days.holes.empty:
        return None
    crimes = counted(int(days.holes.sum()), "crime")
    return (
        f"Left out as far too thin to be whole: {counted(len(days.holes), 'day')} with {crimes} "
        f"({figures.listed_days(days.holes.index.date)})."
    )


def doubt(days: Days) -> str | None:
    """Warn if many days between the whole ones have only a part of their crimes."""
    between = days.holes.loc[days.whole.index[0] : days.whole.index[-1]]
    thin = int((between > 0).sum())
    if thin <= MOST_THIN_DAYS * (thin + len(days.whole)):
        return None
    return (
        f"The data looks incomplete: {thin:,} of the {thin + len(days.whole):,} days from "
        f"{days.whole.index[0].date()} to {days.whole.index[-1].date()} have only a small part of "
        "the usual crimes, and others may lack some too."
    )


def outlook(days: Days, forecast: pd.DataFrame) -> str:
    """Sum up the forecast of all crime, or say why there is none."""
    if forecast.empty:
        return why_no_forecast(days)
    crimes = forecast.loc[forecast["primary_type"] == ALL_CRIME, "crimes"]
    return f"Expect {figures.rate(crimes.mean())} crimes a day over {counted(len(crimes), 'day')}."


def why_no_forecast(days: Days) -> str:
    """Say why the table of forecasts is empty."""
    no_weather = (
        f"there is no weather for the {DAYS_AHEAD} days after {days.whole.index[-1].date()}, the "
        "last complete day of crimes. Add observed or forecast weather for them"
    )
    return f"Nothing can be forecast: {_shortage(days) or no_weather}."


def caveats(days: Days, effects: pd.DataFrame) -> list[str]:
    """List what stood in for what, and what the model went without."""
    notes = []
    if quiet := int((days.whole["crimes"] == 0).sum()):
        notes.append(
            f"Counted as zero: {counted(quiet, 'day')} with weather and no crime, which is "
            "plausible at this file's rate."
        )
    if midpoint_days := int(days.usable["is_midpoint"].sum()):
        notes.append(
            f"The weather gives no mean temperature (temp) for {counted(midpoint_days, 'day')}, "
            "so the midpoint of tempmax and tempmin stands in."
        )
    if not effects.empty and overall(effects, WET_DAY) is None:
        reason = (
            "The weather has no precipitation, or lacks it on too many days"
            if WET_DAY not in days.terms and days.whole[WET_DAY].isna().any()
            else "The days are all dry or all wet, or nearly so"
        )
        notes.append(f"{reason}, so there is no estimate for wet days (wet_day).")
    if lacking := len(days.whole) - len(days.usable):
        notes.append(
            f"Left out for want of a temperature or of precipitation: {counted(lacking, 'day')}."
        )
    return notes


def _shortage(days: Days) -> str | None:
    if are_enough(days.usable):
        return None
    if days.whole[TEMP].isna().all():
        return "the weather needs temp, or both tempmax and tempmin"
    if len(days.usable) < FEWEST_DAYS:
        return (
            f"there are too few days. It takes {FEWEST_DAYS} complete ones with weather, and the "
            f"data has {len(days.usable)}"
        )
    crimes = days.usable["crimes"].sum()
    return f"there are too few crimes. It takes {FEWEST_CRIMES}, and the data has {crimes}"


def _goes_with(subject: str, effect: pd.Series) -> str:
    percent, low, high = (figure[1:] for figure in figures.interval(effect, figures.PERCENT))
    crimes = figures.interval(effect, figures.CRIMES)[0][1:]
    direction = "more" if effect["percent"] >= 0 else "fewer"
    finding = f"{percent}% {direction} crimes, or {crimes} a day"
    if effect["percent_low"] > 0:
        return f"{subject} goes with {finding} (95% interval: {low}% to {high}%)."
    if effect["percent_high"] < 0:
        return f"{subject} goes with {finding} (95% interval: {high}% to {low}%)."
    return (
        f"{subject} shows no clear difference: {finding} "
        f"(95% interval: {low}% fewer to {high}% more)."
    )


def _named(types: pd.DataFrame) -> str:
    names = [
        f"{shortened(effect['primary_type'], 40)} ({figures.interval(effect, figures.PERCENT)[0]}%)"
        for _, effect in types.iterrows()
    ]
    return ", then ".join(filter(None, ["".join(names[:1]), " and ".join(names[1:])]))
