"""A floor: one Dagster asset, in which one DuckDB statement reads, joins and stores. No rules."""

import dagster as dg
import duckdb

from benchmarks.peers import job

STATEMENT = """
    CREATE TABLE CrimeWeatherMerged AS
    SELECT
        crimes.* EXCLUDE ("FBI Code", "X Coordinate", "Y Coordinate") REPLACE (Date::DATE AS Date),
        day(Date) AS Day, month(Date) AS Month, Date::TIME AS "Time of Crime",
        name, datetime, tempmax, tempmin, temp, conditions,
        weather.description AS Weather_Description, 'C' AS temp_unit
    FROM read_csv(
        $crimes, timestampformat = $spelling,
        types = {'Date': 'TIMESTAMP', 'Updated On': 'TIMESTAMP', 'Beat': 'INT', 'District': 'INT'}
    ) AS crimes
    JOIN read_csv($weather) AS weather ON Date::DATE = datetime
"""


@dg.asset
def crime_weather_merged() -> None:
    parameters = {"crimes": job.CRIME_FILE, "weather": job.WEATHER_FILE}
    with duckdb.connect("warehouse.duckdb") as connection:
        connection.execute(STATEMENT, {**parameters, "spelling": job.PORTAL_TIME})


defs = dg.Definitions([crime_weather_merged], executor=dg.in_process_executor)
