"""PySpark on the taxi flow. It is spared repeated keys, and counting what has no partner."""

import os

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as f

from benchmarks.peers.spark_session import local_spark

TRIPS = """
    medallion string, hack_license string, vendor_id string, rate_code int,
    store_and_fwd_flag string, pickup_datetime timestamp_ntz, dropoff_datetime timestamp_ntz,
    passenger_count int, trip_time_in_secs int, trip_distance double, pickup_longitude double,
    pickup_latitude double, dropoff_longitude double, dropoff_latitude double
"""
FARES = """
    medallion string, hack_license string, vendor_id string, pickup_datetime timestamp_ntz,
    payment_type string, fare_amount double, surcharge double, mta_tax double, tip_amount double,
    tolls_amount double, total_amount decimal(10,2)
"""
KEY = ["medallion", "hack_license", "vendor_id", "pickup_datetime"]


def radians_within(name: str, lowest: int, highest: int) -> Column:
    return f.radians(f.when(f.col(name).between(lowest, highest), f.col(name)))


def with_distance(trips: DataFrame) -> DataFrame:
    north_1, north_2 = (radians_within(f"{end}_latitude", 39, 43) for end in ("pickup", "dropoff"))
    east_1, east_2 = (radians_within(f"{end}_longitude", -76, -71) for end in ("pickup", "dropoff"))
    haversine = f.sin((north_2 - north_1) / 2) ** 2
    haversine += f.cos(north_1) * f.cos(north_2) * f.sin((east_2 - east_1) / 2) ** 2
    return trips.withColumn("Distance_Mi", 2 * 3959 * f.asin(f.sqrt(haversine))).withColumn(
        "meter_too_short", f.col("trip_distance") < f.col("Distance_Mi")
    )


if __name__ == "__main__":
    with local_spark() as spark:
        folder = os.environ["TAXI_FOLDER"]
        reader = spark.read.options(header=True, timestampNTZFormat="yyyy-MM-dd HH:mm:ss")
        with_distance(reader.csv(f"{folder}/trip_data_*", TRIPS)).write.parquet("trips")
        # The Parquet just written is far quicker to read than the CSV again.
        trips, fares = spark.read.parquet("trips"), reader.csv(f"{folder}/trip_fare_*", FARES)
        totals = trips.join(fares.hint("shuffle_hash"), KEY).groupBy("vendor_id")
        summed = ["passenger_count", "trip_time_in_secs", "trip_distance"]
        totals.agg(
            *(f.sum(name).alias(f"total_{name}") for name in summed),
            f.sum("total_amount").alias("total_trip_fare"),
        ).write.parquet("totals")
