"""The four other flows."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import duckdb

from benchmarks import generate_flows
from benchmarks.bench import SEED, Bench
from benchmarks.commands import Command, materialize
from benchmarks.contenders import FLOWS, OURS, WAREHOUSE, empty_run, rows_in
from benchmarks.digests import Digest, digest, parquet_in
from benchmarks.peer_environment import peer_programs, peer_versions
from benchmarks.race import Contender, Race

TAXI_MONTH, USUAL_ROWS = 14_500_000, 1_000_000
# Sines and sums of floats differ between engines in their last digits.
_TRIPS = "SELECT * REPLACE (round(Distance_Mi, 3) AS Distance_Mi) FROM {}"
_TOTALS = """
    SELECT * REPLACE (
        round(total_trip_distance, 2) AS total_trip_distance,
        total_trip_fare::DECIMAL(18, 2) AS total_trip_fare
    ) FROM {}
"""


def taxi_month(bench: Bench) -> Iterator[Race]:
    month, peers = _taxi_files(bench, 1), peer_programs(bench)
    spark = Command(
        ["python", "-m", "benchmarks.peers.spark_taxi"], {"TAXI_FOLDER": str(month)}, peers
    )

    def of_spark(folder: Path) -> list[Digest]:
        queries = {"trips": _TRIPS, "totals": _TOTALS}
        return [digest(query.format(parquet_in(folder / name))) for name, query in queries.items()]

    yield Race(
        f"Both taxi assets, a month of {bench.scaled(TAXI_MONTH):,} generated trips",
        [Contender(OURS, _taxi(month), _taxi_tables), Contender("PySpark", spark, of_spark)],
        peer_versions(peers),
    )


def taxi_quarter(bench: Bench) -> Iterator[Race]:
    (folder := bench.scratch / "quarter").mkdir()
    for month in (1, 2, 3):
        for file in _taxi_files(bench, month).iterdir():
            os.link(file, folder / file.name)
    yield Race("Both taxi assets, three months", [Contender(OURS, _taxi(folder), _taxi_tables)])


def small_flows(bench: Bench) -> Iterator[Race]:
    contenders = [empty_run(bench, FLOWS)]
    for rows in map(bench.scaled, (USUAL_ROWS, 10 * USUAL_ROWS)):
        folder = bench.cached(f"flows-{rows}", partial(_write_small_inputs, rows))
        sources = {
            f"CW_{name.upper()}_SOURCE": str(folder / f"{name}.csv")
            for name in ("orders", "wait_times", "flight_info")
        }
        users = {"CW_DATABASE_URL": f"duckdb:///{folder / 'users.duckdb'}"}
        contenders += [
            Contender(
                f"Customers, {rows:,} order lines",
                materialize(FLOWS, "dim_customer", sources),
                note=rows_in("dbo.DimCustomer"),
            ),
            Contender(
                f"Flights, {rows:,} wait times",
                materialize(FLOWS, "full_wait_times", sources),
                note=rows_in("data.full_wait_times", rows),
            ),
            Contender(f"Average age, {rows:,} users", materialize(FLOWS, "average_age", users)),
        ]
    yield Race("Customers, flights and average age, on generated rows", contenders)


def _write_small_inputs(rows: int, folder: Path) -> None:
    generate_flows.write_orders(folder / "orders.csv", rows, SEED)
    generate_flows.write_flights(folder, rows, SEED)
    generate_flows.write_users(folder / "users.csv", rows, SEED)
    with duckdb.connect(folder / "users.duckdb") as connection:
        connection.execute("CREATE SCHEMA dbo")
        connection.read_csv(str(folder / "users.csv")).create("dbo.Users")


def _taxi_files(bench: Bench, month: int) -> Path:
    rows = bench.scaled(TAXI_MONTH)
    write = partial(generate_flows.write_taxi_month, month=month, rows=rows, seed=SEED)
    return bench.cached(f"taxi-{month}-{rows}", write)


def _taxi(source: Path) -> Command:
    return materialize(FLOWS, "taxi_trips,taxi_vendor_totals", {"CW_TAXI_SOURCE": str(source)})


def _taxi_tables(folder: Path) -> list[Digest]:
    return [
        digest(_TRIPS.format(parquet_in(folder / "data/output/taxi_trips"))),
        digest(_TOTALS.format("dbo.TaxiVendorTotals"), folder / WAREHOUSE),
    ]
