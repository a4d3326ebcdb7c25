"""PySpark, Data Factory's engine, to Parquet: one pass, with the weather broadcast."""

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as f

from benchmarks.peers import job
from benchmarks.peers.spark_session import local_spark

# Stated, since inferring it would read the file twice.
PORTAL_SCHEMA = """
    ID long, `Case Number` string, Date timestamp_ntz, Block string, IUCR string,
    `Primary Type` string, Description string, `Location Description` string, Arrest boolean,
    Domestic boolean, Beat int, District int, Ward int, `Community Area` int, `FBI Code` string,
    `X Coordinate` int, `Y Coordinate` int, Year int, `Updated On` timestamp_ntz, Latitude double,
    Longitude double, Location string
"""


def formatted_crimes(spark: SparkSession) -> DataFrame:
    reader = spark.read.options(header=True, escape='"', timestampNTZFormat="MM/dd/yyyy hh:mm:ss a")
    crimes = reader.csv(job.CRIME_FILE, PORTAL_SCHEMA).select(job.CRIME_COLUMNS)
    in_chicago = f.col("Latitude").between(*job.LATITUDES)
    in_chicago &= f.col("Longitude").between(*job.LONGITUDES)
    changes = {
        "Date": f.to_date("Date"),
        "IUCR": f.lpad("IUCR", 4, "0"),
        "Primary Type": f.upper(f.trim("Primary Type")),
        **{name: f.when(f.col(name).between(*job.AREAS[name]), f.col(name)) for name in job.AREAS},
        **{name: f.when(in_chicago, f.col(name)) for name in ("Latitude", "Longitude", "Location")},
        "Year": f.year("Date"),
        "Day": f.day("Date"),
        "Month": f.month("Date"),
        "Time of Crime": f.make_time(f.hour("Date"), f.minute("Date"), f.second("Date")),
    }
    return (
        crimes.dropna(subset=["ID", "Date", "Primary Type"])
        .withColumns(changes)
        .replace(job.RENAMED_TYPES, subset="Primary Type")
    )


def formatted_weather(spark: SparkSession) -> DataFrame:
    types = {"datetime": "date", **dict.fromkeys(job.TEMPERATURES, "decimal(10,2)")}
    return (
        spark.read.csv(job.WEATHER_FILE, header=True, escape='"')
        .select([f.col(name).cast(types.get(name, "string")) for name in job.WEATHER_COLUMNS])
        .withColumnRenamed("description", "Weather_Description")
        .withColumn("temp_unit", f.lit("C"))
    )


if __name__ == "__main__":
    with local_spark() as spark:
        weather = f.broadcast(formatted_weather(spark))
        merged = formatted_crimes(spark).join(weather, f.col("Date") == f.col("datetime"))
        merged.write.parquet("merged")
