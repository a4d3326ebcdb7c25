"""The tables that answer the question: a row for each day, and the weather's effects."""

from pandera.pandas import Check

from crime_weather.defs.weather.schema import TEMPERATURES, WEATHER
from crime_weather.lib.schema import (
    BOOLEAN,
    DATE,
    DOUBLE,
    INTEGER,
    TEXT,
    between,
    column,
    table,
)

DAILY_WEATHER = [
    *TEMPERATURES, "temp_unit", "precip", "snow", "humidity", "windspeed", "conditions"
]  # fmt: skip
ALL_CRIME = "ALL"
TEMP, WET_DAY = "temp", "wet_day"

DAILY = table(
    "CrimeWeatherDaily",
    "One row for each day that has merged crimes. A day without any is a gap, not a zero.",
    {
        "Date": column(DATE, "The day.", required=True),
        "crimes": column(
            INTEGER,
            "Its rows in the merged table.",
            Check.ge(1, name="no_crimes", description="1 or more"),
            required=True,
        ),
        "arrests": column(INTEGER, "Those with an arrest. Null when no row says either way."),
        "domestic": column(INTEGER, "Those that were domestic. Null when no row says either way."),
        "year": column(INTEGER, "The year.", required=True),
        "month": column(INTEGER, "The month.", between(1, 12), required=True),
        "weekday": column(INTEGER, "1 is Monday, and 7 Sunday.", between(1, 7), required=True),
        "weekday_name": column(TEXT, "The weekday in English.", required=True, length=9),
        "is_holiday": column(
            BOOLEAN, "Whether it is a US federal holiday, or is observed as one.", required=True
        ),
        "holiday": column(TEXT, "The holiday's name."),
        **{name: WEATHER.columns[name] for name in DAILY_WEATHER},
    },
    key=["Date"],
    issues_table=None,
)

EFFECTS = table(
    "CrimeWeatherEffects",
    "How a day's crimes go with its weather, at the same year and weekday.",
    {
        "primary_type": column(TEXT, f"A common kind of crime, or {ALL_CRIME}.", required=True),
        "term": column(
            TEXT,
            f"{TEMP} is a degree more, in the daily table's unit. {WET_DAY} is precip > 0.",
            Check.isin([TEMP, WET_DAY], name="unknown_term", description=f"{TEMP} or {WET_DAY}"),
            required=True,
            length=20,
        ),
        "estimate": column(
            DOUBLE, "The difference that goes with it, in crimes a day.", required=True
        ),
        "ci_low": column(DOUBLE, "The lower end of its 95% interval.", required=True),
        "ci_high": column(DOUBLE, "The upper end of its 95% interval.", required=True),
    },
    key=["primary_type", "term"],
    issues_table=None,
)
