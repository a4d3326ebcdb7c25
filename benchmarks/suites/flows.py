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

    def script(name: str) -> Command:
        return Command(
            ["python", "-m", f"benchmarks.peers.{name}"], {"TAXI_FOLDER": str(month)}, peers
        )

    def in_parquet(folder: Path) -> list[Digest]:
        queries = {"trips": _TRIPS, "totals": _TOTALS}
        return [digest(query.format(parquet_in(folder / name))) for name, query in queries.items()]

    yield Race(
        f"Both taxi assets, a month of {bench.scaled(TAXI_MONTH):,} generated trips",
        [
            Contender(OURS, _taxi(month), _taxi_tables),
            Contender("DuckDB alone", script("duckdb_taxi"), in_parquet),
            Contender("PySpark", script("spark_taxi"), in_parquet),
        ],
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
    # More rows about the same customers and flights, and then more of those too.
    for times, spread in [(1, 1), (10, 10), (20, 20), (10, 1)]:
        rows = times * bench.scaled(USUAL_ROWS)
        folder = bench.cached(f"flows-{rows}-{spread}", partial(_write_small_inputs, rows, spread))
        sources = {
            f"CW_{name.upper()}_SOURCE": str(folder / f"{name}.csv")
            for name in ("orders", "wait_times", "flight_info")
        }
        customers = rows // (spread * generate_flows.LINES_PER_CUSTOMER)
        flights = rows // (spread * generate_flows.WAITS_PER_FLIGHT)
        contenders += [
            Contender(
                f"Customers, {rows:,} order lines of {customers:,} customers",
                materialize(FLOWS, "dim_customer", sources),
                note=rows_in("dbo.DimCustomer"),
            ),
            Contender(
                f"Flights, {rows:,} wait times of {flights:,} flights",
                materialize(FLOWS, "full_wait_times", sources),
                note=rows_in("data.full_wait_times", rows),
            ),
        ]
        if spread == times:
            users = {"CW_DATABASE_URL": f"duckdb:///{folder / 'users.duckdb'}"}
            age = materialize(FLOWS, "average_age", users)
            contenders.append(Contender(f"Average age, {rows:,} users", age))
    yield Race("Customers, flights and average age, on generated rows", contenders)


def _write_small_inputs(rows: int, spread: int, folder: Path) -> None:
    generate_flows.write_orders(folder / "orders.csv", rows, SEED, spread=spread)
    generate_flows.write_flights(folder, rows, SEED, spread)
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
