"""Dagster, pandas and Pandera as their tutorials join them: default executor and IO manager."""

import dagster as dg
import duckdb
import pandas as pd
from pandera.pandas import Check, Column, DataFrameSchema

from benchmarks.peers import job, with_pandas

CRIMES = DataFrameSchema(
    {
        "ID": Column(int, unique=True),
        "Date": Column(),
        "IUCR": Column(str, Check.str_length(4, 4), nullable=True),
        "Primary Type": Column(str),
        "Arrest": Column(bool),
        "Domestic": Column(bool),
        **{
            name: Column("Int64", Check.between(*span), nullable=True, coerce=True)
            for name, span in job.AREAS.items()
        },
        "Latitude": Column(float, Check.between(*job.LATITUDES), nullable=True),
        "Longitude": Column(float, Check.between(*job.LONGITUDES), nullable=True),
    }
)
WEATHER = DataFrameSchema({"datetime": Column(unique=True), "name": Column(str)})


@dg.asset
def raw_crime() -> pd.DataFrame:
    return with_pandas.read_crimes()


@dg.asset
def raw_weather() -> pd.DataFrame:
    return pd.read_csv(job.WEATHER_FILE, usecols=job.WEATHER_COLUMNS)


@dg.asset
def formatted_crime(raw_crime: pd.DataFrame) -> pd.DataFrame:
    return CRIMES.validate(with_pandas.format_crimes(with_pandas.parse_times(raw_crime)))


@dg.asset
def formatted_weather(raw_weather: pd.DataFrame) -> pd.DataFrame:
    days = pd.to_datetime(raw_weather["datetime"]).dt.date
    return WEATHER.validate(with_pandas.format_weather(raw_weather.assign(datetime=days)))


@dg.asset
def crime_weather_merged(formatted_crime: pd.DataFrame, formatted_weather: pd.DataFrame) -> None:
    with duckdb.connect("warehouse.duckdb") as connection:
        connection.register("merged", with_pandas.merge(formatted_crime, formatted_weather))
        connection.execute("CREATE SCHEMA dbo; CREATE TABLE dbo.CrimeWeatherMerged AS FROM merged")
