"""Small, valid inputs that a test changes in the one way that it is about."""

import csv
import io
import math
from datetime import date, timedelta

DAY = date(2022, 7, 20)
PORTAL_ROW = {
    "ID": "1",
    "Case Number": "JF1",
    "Date": "07/20/2022 03:39:00 PM",
    "Block": "001XX N MADE UP ST",
    "IUCR": "0486",
    "Primary Type": "BATTERY",
    "Description": "SIMPLE, NO INJURY",
    "Location Description": "STREET",
    "Arrest": "true",
    "Domestic": "false",
    "Beat": "0111",
    "District": "001",
    "Ward": "42",
    "Community Area": "32",
    "FBI Code": "08B",
    "X Coordinate": "1176000",
    "Y Coordinate": "1900000",
    "Year": "2022",
    "Updated On": "07/27/2022 04:50:00 PM",
    "Latitude": "41.881",
    "Longitude": "-87.627",
    "Location": "(41.881, -87.627)",
}


def crime(number=1, day=None, without=(), **changes):
    """Write a column's spaces as underscores: `crime(Primary_Type="THEFT")`."""
    row = PORTAL_ROW | {"ID": str(number), "Case Number": f"JF{number}"}
    if day:
        row["Date"] = f"{day:%m/%d/%Y} 03:39:00 PM"
    row |= {name.replace("_", " "): value for name, value in changes.items()}
    return {name: value for name, value in row.items() if name not in without}


def crimes(count, first=1, **changes):
    return [crime(number, **changes) for number in range(first, first + count)]


def crimes_by_day(days, each, first=DAY):
    return [
        crime(1 + offset * each + number, first + timedelta(offset))
        for offset in range(days)
        for number in range(each)
    ]


def weather(day=DAY, unit="C", **changes):
    mean = 11 - 14 * math.cos(2 * math.pi * (day.timetuple().tm_yday - 20) / 365)
    degrees = [mean + 5, mean - 5, mean]
    degrees = [f"{celsius * 1.8 + 32 if unit == 'F' else celsius:.1f}" for celsius in degrees]
    return {
        "name": "Chicago, IL",
        "datetime": str(day),
        **dict(zip(["tempmax", "tempmin", "temp"], degrees, strict=True)),
        "precip": "0",
        "conditions": "Clear",
        "description": "Sunny.",
        **changes,
    }


def weather_days(count=12, first=DAY, **changes):
    return [weather(first + timedelta(offset), **changes) for offset in range(count)]


def as_csv(rows, **dialect):
    """A row that is text goes in as it is, as a line of its own."""
    text = io.StringIO()
    dialect = {"lineterminator": "\n", **dialect}
    writer = csv.writer(text, **dialect)
    writer.writerow(next(row for row in rows if isinstance(row, dict)))
    for row in rows:
        if isinstance(row, dict):
            writer.writerow(row.values())
        else:
            text.write(row + dialect["lineterminator"])
    return text.getvalue()


def trip(number=1, **changes):
    """It goes a tenth of a degree due north."""
    return {
        "medallion": f"M{number}",
        "hack_license": "H1",
        "vendor_id": "CMT",
        "rate_code": "1",
        "store_and_fwd_flag": "N",
        "pickup_datetime": "2013-01-01 10:00:00",
        "dropoff_datetime": "2013-01-01 10:10:00",
        "passenger_count": "1",
        "trip_time_in_secs": "600",
        "trip_distance": "7.1",
        "pickup_longitude": "-73.98",
        "pickup_latitude": "40.75",
        "dropoff_longitude": "-73.98",
        "dropoff_latitude": "40.85",
        **changes,
    }


def fare(number=1, **changes):
    key = ("medallion", "hack_license", "vendor_id", "pickup_datetime")
    paid = {"payment_type": "CSH", "total_amount": "10.10"}
    return {name: trip(number)[name] for name in key} | paid | changes


def order(line, customer, **changes):
    return {
        "OrderLineID": str(line),
        "CustomerID": str(customer),
        "FirstName": "First",
        "LastName": "Last",
        "DateOfBirth": "1980-02-03",
        "HomeAddressLine1": "1 Made-up Road",
        "City": "Northtown",
        "PostCode": "02134",
        **changes,
    }
