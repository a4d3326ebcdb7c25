"""The published table: each crime with its day's weather."""

from pandera.pandas import Check

from crime_weather.defs.crime.schema import CRIME
from crime_weather.defs.weather.schema import WEATHER, WEATHER_FORECAST
from crime_weather.lib.audit import issues_table
from crime_weather.lib.schema import BIGINT, DATE, TEXT, column, table
from crime_weather.lib.warehouse.blobs import blob_table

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
    indexes=("Date", "ID"),
)
MERGED_ISSUES = issues_table("CrimeWeatherIssues")

CHANGES = table(
    "CrimeWeatherChanges",
    "One row for each crime that a recent load changed. A first load is not listed.",
    {
        "load_number": column(BIGINT, "The load, as in PipelineLoads.", required=True),
        "ID": CRIME.columns["ID"],
        "Date": column(DATE, "The day of the crime.", required=True),
        "change": column(TEXT, "added, changed or removed.", required=True, length=10),
    },
    indexes=("load_number",),
)

TOKEN = "row_hash"
HELD = table(
    "CrimeWeatherHeld",
    "Crimes that are not published: they wait for weather, are superseded, or are kept for undo.",
    {
        **CRIME.columns,
        TOKEN: column(BIGINT, "The hash by which the ledger knows the row.", required=True),
    },
    indexes=(TOKEN,),
)
LEDGER = blob_table(
    "CrimeWeatherLedger", "Which files were loaded, and which rows each of them had."
)
MERGED_TABLES = [MERGED, MERGED_ISSUES, WEATHER, WEATHER_FORECAST, CHANGES, HELD, LEDGER]
