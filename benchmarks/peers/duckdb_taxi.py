"""DuckDB alone on the taxi flow, with one statement for each output.

It applies no rules, and is spared repeated keys and counting what has no partner.
"""

import os

import duckdb

TRIPS = """
    CREATE MACRO inside(angle, low, high) AS if(angle BETWEEN low AND high, radians(angle), NULL);
    COPY (
        SELECT
            * EXCLUDE (north_1, north_2, east_1, east_2),
            2 * 3959 * asin(sqrt(
                sin((north_2 - north_1) / 2) ** 2
                + cos(north_1) * cos(north_2) * sin((east_2 - east_1) / 2) ** 2
            )) AS Distance_Mi,
            trip_distance < Distance_Mi AS meter_too_short
        FROM (
            SELECT
                *,
                inside(pickup_latitude, 39, 43) AS north_1,
                inside(dropoff_latitude, 39, 43) AS north_2,
                inside(pickup_longitude, -76, -71) AS east_1,
                inside(dropoff_longitude, -76, -71) AS east_2
            FROM read_csv($files)
        )
    ) TO 'trips' (FORMAT parquet, PER_THREAD_OUTPUT)
"""
# The Parquet just written is far quicker to read than the CSV again.
TOTALS = """
    COPY (
        SELECT
            vendor_id,
            sum(passenger_count)::BIGINT AS total_passenger_count,
            sum(trip_time_in_secs)::BIGINT AS total_trip_time_in_secs,
            sum(trip_distance) AS total_trip_distance,
            sum(total_amount) AS total_trip_fare
        FROM 'trips/*.parquet'
        JOIN read_csv($files, types = {'total_amount': 'DECIMAL(10, 2)'})
            USING (medallion, hack_license, vendor_id, pickup_datetime)
        GROUP BY vendor_id
    ) TO 'totals' (FORMAT parquet, PER_THREAD_OUTPUT)
"""

if __name__ == "__main__":
    folder = os.environ["TAXI_FOLDER"]
    duckdb.execute(TRIPS, {"files": f"{folder}/trip_data_*"})
    duckdb.execute(TOTALS, {"files": f"{folder}/trip_fare_*"})
