"""The published table: each crime with its day's weather."""

from pandera.pandas import Check

from crime_weather.defs.crime.schema import CRIME
from crime_weather.defs.weather.schema import WEATHER
from crime_weather.lib.audit import issues_table
from crime_weather.lib.schema import table

# The published name of each weather column that a crime takes along.
WEATHER_COLUMNS = {
    "name": "name",
    "datetime": "datetime",
    "tempmax": "tempmax",
    "tempmin": "tempmin",
    "temp": "temp",
    "conditions": "conditions",
    "description": "Weather_Description",
    "temp_unit": "temp_unit",
}

MERGED = table(
    "CrimeWeatherMerged",
    "One row for each crime whose day has weather.",
    {
        **CRIME.columns,
        **{published: WEATHER.columns[name] for name, published in WEATHER_COLUMNS.items()},
    },
    Check(lambda rows: (rows["Date"] == rows["datetime"]).all(), name="weather_of_another_day"),
    issues_table="CrimeWeatherIssues",
)
MERGED_ISSUES = issues_table("CrimeWeatherIssues")
