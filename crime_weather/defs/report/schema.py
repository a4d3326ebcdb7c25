"""The tables that answer the question: the days, the weather's effects and the forecast."""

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
    not_negative,
    table,
)

DAILY_WEATHER = [
    *TEMPERATURES, "temp_unit", "precip", "snow", "humidity", "windspeed", "conditions"
]  # fmt: skip
ALL_CRIME = "ALL"
TEMP, WET_DAY = "temp", "wet_day"
DAYS_AHEAD = 21
_PRIMARY_TYPE = column(TEXT, f"A common kind of crime, or {ALL_CRIME}.", required=True)

DAILY = table(
    "CrimeWeatherDaily",
    "One row for each day that has merged crimes. A day without any has no row.",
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
    "How a day's crimes go with its weather, among the days of the same month.",
    {
        "primary_type": _PRIMARY_TYPE,
        "term": column(
            TEXT,
            f"{TEMP} is a degree more, in the daily table's unit. {WET_DAY} is precip > 0.",
            Check.isin([TEMP, WET_DAY], name="unknown_term", description=f"{TEMP} or {WET_DAY}"),
            required=True,
            length=20,
        ),
        "estimate": column(
            DOUBLE, "The difference that goes with it on an average day, in crimes.", required=True
        ),
        "ci_low": column(DOUBLE, "The lower end of its 95% interval.", required=True),
        "ci_high": column(DOUBLE, "The upper end of its 95% interval.", required=True),
        "percent": column(DOUBLE, "The same difference, in percent.", required=True),
        "percent_low": column(DOUBLE, "The lower end of its 95% interval.", required=True),
        "percent_high": column(DOUBLE, "The upper end of its 95% interval.", required=True),
    },
    key=["primary_type", "term"],
    issues_table=None,
)

FORECAST = table(
    "CrimeForecast",
    f"The crimes expected on up to {DAYS_AHEAD} days after the last complete day of crimes.",
    {
        "Date": column(DATE, "A day that has weather, observed or forecast.", required=True),
        "primary_type": _PRIMARY_TYPE,
        "crimes": column(DOUBLE, "The expected number of crimes.", not_negative(), required=True),
        "low": column(DOUBLE, "The lower end of its 80% band.", not_negative(), required=True),
        "high": column(DOUBLE, "The upper end of its 80% band.", not_negative(), required=True),
    },
    key=["Date", "primary_type"],
    issues_table=None,
)
