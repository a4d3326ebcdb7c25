"""The job's steps in pandas, for both peers that use it."""

import pandas as pd
import pyarrow as pa

from benchmarks.peers import job


def read_crimes() -> pd.DataFrame:
    return pd.read_csv(job.CRIME_FILE, usecols=job.CRIME_COLUMNS, dtype={"IUCR": str})


def parse_times(crimes: pd.DataFrame) -> pd.DataFrame:
    times = {
        name: pd.to_datetime(crimes[name], format=job.PORTAL_TIME, errors="coerce")
        for name in ("Date", "Updated On")
    }
    return crimes.assign(**times)


def format_crimes(crimes: pd.DataFrame) -> pd.DataFrame:
    """Its two columns of times are parsed already."""
    crimes = crimes.dropna(subset=["ID", "Date", "Primary Type"])
    occurred = crimes["Date"].dt
    in_chicago = crimes["Latitude"].between(*job.LATITUDES)
    in_chicago &= crimes["Longitude"].between(*job.LONGITUDES)
    changes = {
        "Date": occurred.date,
        "IUCR": crimes["IUCR"].str.rjust(4, "0"),
        "Primary Type": crimes["Primary Type"].str.strip().str.upper().replace(job.RENAMED_TYPES),
        **{name: crimes[name].where(crimes[name].between(*job.AREAS[name])) for name in job.AREAS},
        **{name: crimes[name].where(in_chicago) for name in ("Latitude", "Longitude", "Location")},
        "Year": occurred.year,
        "Day": occurred.day,
        "Month": occurred.month,
        "Time of Crime": occurred.time,
    }
    return crimes[job.CRIME_COLUMNS].assign(**changes)


def format_weather(weather: pd.DataFrame) -> pd.DataFrame:
    decimals = dict.fromkeys(job.TEMPERATURES, pd.ArrowDtype(pa.decimal128(10, 2)))
    return (
        weather[job.WEATHER_COLUMNS]
        .astype(decimals)
        .rename(columns={"description": "Weather_Description"})
        .assign(temp_unit="C")
    )


def merge(crimes: pd.DataFrame, weather: pd.DataFrame) -> pd.DataFrame:
    return crimes.merge(weather, left_on="Date", right_on="datetime")
