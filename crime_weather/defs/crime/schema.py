"""A crime, as cleaned."""

from datetime import date
from zoneinfo import ZoneInfo

from pandera.pandas import Check

from crime_weather.lib.schema import (
    BIGINT,
    BOOLEAN,
    DATE,
    DOUBLE,
    INTEGER,
    TEXT,
    TIME,
    TIMESTAMP,
    between,
    column,
    table,
)

CHICAGO = ZoneInfo("America/Chicago")
LATITUDES, LONGITUDES = (41.6, 42.1), (-88.0, -87.5)

CRIME = table(
    "formatted_crime",
    "One row for each reported crime, typed and cleaned.",
    {
        "ID": column(
            BIGINT,
            "The city's key for the row. Null when the file has no such column.",
            aliases=("unique_key",),
            rejects_blank=True,
        ),
        "Case Number": column(
            TEXT,
            "The police record number. Not a key: a homicide has a row for each victim.",
            aliases=("CASE#",),
            length=50,
            uncompressed=True,
        ),
        "Date": column(
            DATE,
            "The day of the crime in Chicago, sometimes an estimate.",
            Check.ge(date(2001, 1, 1), name="before_2001", description="2001 or later"),
            required=True,
            aliases=("DATE OF OCCURRENCE",),
            zone=CHICAGO,
        ),
        "Block": column(TEXT, "The address, blurred to its block.", categorical=True),
        "IUCR": column(
            TEXT,
            "The Illinois Uniform Crime Reporting code, with its leading zero.",
            Check.str_length(4, 4, name="not_four_characters", description="four characters"),
            length=4,
            categorical=True,
        ),
        "Primary Type": column(
            TEXT,
            "The kind of crime, in capitals and under the city's current name for it.",
            required=True,
            # The API of the one-year data set has the misspelling.
            aliases=("PRIMARY DESCRIPTION", "_primary_decsription"),
            categorical=True,
        ),
        "Description": column(
            TEXT,
            "The finer kind of crime.",
            aliases=("SECONDARY DESCRIPTION",),
            length=400,
            categorical=True,
        ),
        "Location Description": column(
            TEXT, "The kind of place, such as STREET.", categorical=True
        ),
        "Arrest": column(BOOLEAN, "Whether someone was arrested."),
        "Domestic": column(BOOLEAN, "Whether the crime was domestic."),
        "Beat": column(INTEGER, "The police beat."),
        "District": column(INTEGER, "The police district."),
        "Ward": column(INTEGER, "The city council ward.", between(1, 50)),
        "Community Area": column(INTEGER, "The community area.", between(1, 77)),
        "Year": column(INTEGER, "The year of Date.", required=True, made_from=("Date",)),
        "Updated On": column(
            TIMESTAMP, "When the city last changed the row, in Chicago time.", zone=CHICAGO
        ),
        "Latitude": column(
            DOUBLE,
            "Degrees north, blurred to the block.",
            between(*LATITUDES, rule="outside_chicago"),
            nulled_with=("Longitude",),
        ),
        "Longitude": column(
            DOUBLE,
            "Degrees east, blurred to the block.",
            between(*LONGITUDES, rule="outside_chicago"),
            nulled_with=("Latitude",),
        ),
        "Location": column(
            TEXT,
            "The point as (latitude, longitude).",
            made_from=("Latitude", "Longitude"),
            fallback=True,
            length=50,
        ),
        "Day": column(INTEGER, "The day of the month of Date.", required=True, made_from=("Date",)),
        "Month": column(INTEGER, "The month of Date.", required=True, made_from=("Date",)),
        "Time of Crime": column(
            TIME,
            "The time on a 24-hour clock. Null when the file gives a date alone.",
            made_from=("Date",),
            auxiliary=True,
            aliases=("Time", "Crime Time", "TIME OF OCCURRENCE"),
            parts=(("time", "ampm"), ("time", "amorpm"), ("time", "meridiem")),
        ),
    },
    identified_by=("ID", "Case Number"),
)
