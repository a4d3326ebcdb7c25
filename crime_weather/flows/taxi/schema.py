"""A trip, a fare, and a vendor's totals."""

from zoneinfo import ZoneInfo

import pyarrow as pa

from crime_weather import (
    BIGINT,
    BOOLEAN,
    DECIMAL,
    DOUBLE,
    INTEGER,
    TEXT,
    TIMESTAMP,
    column,
    not_negative,
    table,
)

NEW_YORK = ZoneInfo("America/New_York")
TOTAL_FARE = pa.decimal128(18, 2)
POINTS = ("pickup_latitude", "pickup_longitude", "dropoff_latitude", "dropoff_longitude")

# The last mention counts, since an archive of trips and fares may be named after either.
TRIP_FILES = r"(?i)trip.?data(?!.*trip.?fare)"
FARE_FILES = r"(?i)trip.?fare(?!.*trip.?data)"

KEY = {
    "medallion": column(TEXT, "The taxi.", expected=True, categorical=True),
    "hack_license": column(
        TEXT, "The driver.", expected=True, aliases=("hack_licence",), categorical=True
    ),
    "vendor_id": column(TEXT, "The maker of the meter.", expected=True, categorical=True),
    "pickup_datetime": column(
        TIMESTAMP, "When the trip began, in New York time.", expected=True, zone=NEW_YORK
    ),
}

TRIPS = table(
    "trip_data",
    "One row for each taxi trip. Any further column of the files follows, as text.",
    {
        "medallion": KEY["medallion"],
        "hack_license": KEY["hack_license"],
        "vendor_id": KEY["vendor_id"],
        "rate_code": column(INTEGER, "The tariff."),
        "store_and_fwd_flag": column(
            TEXT, "Y if the record was held in the taxi for a while.", categorical=True
        ),
        "pickup_datetime": KEY["pickup_datetime"],
        "dropoff_datetime": column(TIMESTAMP, "When it ended, in New York time.", zone=NEW_YORK),
        "passenger_count": column(INTEGER, "The passengers.", expected=True),
        "trip_time_in_secs": column(INTEGER, "The seconds on the meter.", expected=True),
        "trip_distance": column(DOUBLE, "The miles on the meter.", expected=True),
        "pickup_longitude": column(DOUBLE, "Degrees east at the start.", expected=True),
        "pickup_latitude": column(DOUBLE, "Degrees north at the start.", expected=True),
        "dropoff_longitude": column(DOUBLE, "Degrees east at the end.", expected=True),
        "dropoff_latitude": column(DOUBLE, "Degrees north at the end.", expected=True),
        "Distance_Mi": column(
            DOUBLE,
            "The great-circle miles. Null when a point is missing or far from New York.",
            not_negative(),
            made_from=POINTS,
        ),
        "meter_too_short": column(
            BOOLEAN,
            "Whether trip_distance is less than Distance_Mi. Null when either is.",
            made_from=("trip_distance", *POINTS),
        ),
    },
    keep_extra_columns=True,
    file_names=TRIP_FILES,
    issues_table="TaxiTripsIssues",
)

# Its other columns tell a copy of a fare from a second fare with the same key.
FARES = table(
    "trip_fare",
    "One row for each fare.",
    {**KEY, "total_amount": column(DECIMAL, "All that was paid, in dollars.", expected=True)},
    keep_extra_columns=True,
    categorical_extras=True,
    file_names=FARE_FILES,
)

VENDOR_TOTALS = table(
    "TaxiVendorTotals",
    "One row for each vendor, over the trips that have a fare.",
    {
        "vendor_id": column(TEXT, "The maker of the meter.", required=True),
        "total_passenger_count": column(BIGINT, "The sum of passenger_count.", required=True),
        "total_trip_time_in_secs": column(BIGINT, "The sum of trip_time_in_secs.", required=True),
        "total_trip_distance": column(DOUBLE, "The sum of trip_distance, in miles.", required=True),
        "total_trip_fare": column(TOTAL_FARE, "The exact sum of total_amount.", required=True),
    },
    key=["vendor_id"],
)
