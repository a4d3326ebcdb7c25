"""Makes up the inputs of the four other flows, from a seed.

`python -m benchmarks.generate_flows data/sample` writes the samples that ship with the project.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

ROWS_PER_BLOCK = 500_000
TAXIS, DRIVERS = 13_000, 32_000
LINES_PER_CUSTOMER, WAITS_PER_FLIGHT = 10, 4
CITIES = ["Northtown", "Southport", "Eastfield", "Westbury", "Midvale"]
AIRPORTS = ["ORD", "MDW", "JFK", "LAX", "DEN", "SEA"]


def write_taxi_month(folder: Path, month: int, rows: int, seed: int) -> None:
    """Writes a month of 2013. As in the real files, a few meters have no fix or have not moved."""
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng([seed, month])
    medallions, licences = (
        pa.array([random.bytes(16).hex().upper() for _ in range(count)])
        for count in (TAXIS, DRIVERS)
    )
    # A taxi and a second of the month each make one trip at most, so keys never repeat.
    slots = random.choice(TAXIS * 28 * 86_400, rows, replace=False)
    start = np.datetime64(f"2013-{month:02}-01T00:00:00")
    with (
        (folder / f"trip_data_{month}.csv").open("wb") as trip_file,
        (folder / f"trip_fare_{month}.csv").open("wb") as fare_file,
    ):
        for first in range(0, rows, ROWS_PER_BLOCK):
            second, taxi = np.divmod(slots[first : first + ROWS_PER_BLOCK], TAXIS)
            key = {
                "medallion": medallions.take(taxi),
                "hack_license": licences.take(random.integers(0, DRIVERS, len(taxi))),
                "vendor_id": pa.array(["CMT", "VTS"]).take(taxi % 2),
            }
            trips = _trips(start + second, random)
            fares = _fares(trips, random)
            for file, columns, comma in [(trip_file, trips, ","), (fare_file, fares, ", ")]:
                if not first:
                    file.write(comma.join(key | columns).encode() + b"\n")
                options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
                pyarrow.csv.write_csv(pa.table(key | columns), file, options)


def write_orders(path: Path, lines: int, seed: int, id_prefix: str = "", spread: int = 1) -> None:
    """A tenth of the customers move house halfway. `spread` gives each so many times the lines."""
    random = np.random.default_rng(seed)
    customer = random.integers(1, 2 + lines // (LINES_PER_CUSTOMER * spread), lines)
    home = customer + 7 * ((customer % 10 == 0) & (np.arange(lines) > lines / 2))
    orders = {
        "OrderLineID": 1 + np.arange(lines),
        "CustomerID": _labelled(id_prefix, customer),
        "FirstName": _labelled("First", customer % 900),
        "LastName": _labelled("Last", customer % 7_000),
        "DateOfBirth": np.datetime64("1940-01-01") + customer * 7_919 % 23_000,
        "HomeAddressLine1": _labelled("Made-up Road ", home),
        "City": pa.array(CITIES).take(home % len(CITIES)),
        "PostCode": pc.utf8_lpad(_labelled("", home * 37 % 99_999), 5, "0"),
        "Quantity": random.integers(1, 6, lines),
    }
    _write(path, orders)


def write_flights(folder: Path, rows: int, seed: int, spread: int = 1) -> None:
    """Beyond the sample's size, a few wait times are for a flight that is not listed."""
    random, flights = np.random.default_rng(seed), max(2, rows // (WAITS_PER_FLIGHT * spread))
    flight_info = {
        "flight_id": 1 + np.arange(flights),
        "flight_number": pc.utf8_lpad(_labelled("", random.integers(1, 3000, flights)), 4, "0"),
        "destination": pa.array(AIRPORTS).take(random.integers(0, len(AIRPORTS), flights)),
        "departure": np.datetime64("2024-05-01T06:00:00") + 300 * np.arange(flights),
    }
    wait_times = {
        "flight_id": random.integers(1, 1 + int(flights * 1.02), rows),
        "checkpoint": _labelled("C", random.integers(1, 9, rows)),
        "wait_minutes": random.gamma(3, 5, rows).round(1),
    }
    _write(folder / "flight_info.csv", flight_info)
    _write(folder / "wait_times.csv", wait_times)


def write_users(path: Path, rows: int, seed: int) -> None:
    random = np.random.default_rng(seed)
    ages = pa.array(random.integers(18, 80, rows), mask=random.random(rows) < 0.05)
    _write(path, {"UserID": 1 + np.arange(rows), "Age": ages})


def write_samples(folder: Path) -> None:
    write_taxi_month(folder / "taxi", 1, 100, seed=1)
    write_flights(folder, 80, seed=1)
    write_orders(folder / "orders.csv", 80, seed=1, id_prefix="SAMPLE-")
    write_users(folder / "users.csv", 50, seed=1)


def _trips(pickup: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
    size = len(pickup)
    north, east = random.normal(40.75, 0.025, size), random.normal(-73.98, 0.02, size)
    moved = random.normal(0, 0.022, (2, size)) * (random.random(size) > 0.013)
    has_fix = random.random(size) > 0.02
    miles = (np.hypot(69 * moved[0], 52 * moved[1]) * random.normal(1.3, 0.2, size)).round(2)
    seconds = (120 + 240 * miles * random.uniform(0.6, 1.6, size)).astype(int)
    return {
        "rate_code": 1 + (random.random(size) < 0.02),
        "store_and_fwd_flag": pa.array(["N", "", "Y"]).take(
            random.choice(3, size, p=[0.5, 0.49, 0.01])
        ),
        "pickup_datetime": pickup,
        "dropoff_datetime": pickup + seconds,
        "passenger_count": random.choice([1, 1, 1, 1, 2, 2, 3, 5], size),
        "trip_time_in_secs": seconds,
        "trip_distance": miles,
        "pickup_longitude": np.where(has_fix, east, 0).round(6),
        "pickup_latitude": np.where(has_fix, north, 0).round(6),
        "dropoff_longitude": np.where(has_fix, east + moved[1], 0).round(6),
        "dropoff_latitude": np.where(has_fix, north + moved[0], 0).round(6),
    }


def _fares(trips: dict[str, np.ndarray], random: np.random.Generator) -> dict[str, np.ndarray]:
    size = len(trips["trip_distance"])
    fare = 2.5 + (trips["trip_distance"] * 6).round() / 2
    by_card, surcharge = random.integers(0, 2, size), random.choice([0, 0, 0.5, 1], size)
    tip = (by_card * fare * random.uniform(0.1, 0.25, size)).round(2)
    tolls = 4.8 * (random.random(size) < 0.04)
    return {
        "pickup_datetime": trips["pickup_datetime"],
        "payment_type": pa.array(["CSH", "CRD"]).take(by_card),
        "fare_amount": fare,
        "surcharge": surcharge,
        "mta_tax": np.full(size, 0.5),
        "tip_amount": tip,
        "tolls_amount": tolls,
        "total_amount": (fare + surcharge + 0.5 + tip + tolls).round(2),
    }


def _labelled(prefix: str, numbers: np.ndarray) -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")


def _write(path: Path, columns: dict[str, object]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
    pyarrow.csv.write_csv(pa.table(columns), path, options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    write_samples(parser.parse_args().folder)
