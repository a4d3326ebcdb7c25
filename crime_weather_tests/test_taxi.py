"""The taxi flow."""

import csv
import io
import math
import os
import random
from collections import defaultdict
from datetime import datetime
from decimal import Decimal
from functools import partial

import pyarrow.parquet as pq
import pytest

from crime_weather.flows.taxi import totals
from crime_weather_tests.rows import as_csv, fare, trip
from crime_weather_tests.test_reading import zipped


@pytest.fixture(autouse=True)
def _source(project):
    project.settings["taxi_source"] = project.folder / "taxi"


def write(project, trips, fares=None, month=1):
    project.write(f"taxi/trip_data_{month}.csv", trips)
    if fares:
        project.write(f"taxi/trip_fare_{month}.csv", fares)


def written_trips(project):
    return pq.read_table(project.folder / "data/output/taxi_trips").to_pylist()


def vendor_totals(project):
    return [tuple(row.values()) for row in project.table("TaxiVendorTotals")]


@pytest.mark.parametrize("packing", ["plain", "each", "together"])
def test_the_real_files(project, real, packing):
    files = {path.name: path.read_bytes() for path in real.glob("taxi/*.csv")}
    packed = {
        "plain": files,
        "each": {f"{name}.zip": zipped({name: content}) for name, content in files.items()},
        "together": {"trip_data.zip": zipped(files)},
    }
    for name, content in packed[packing].items():
        project.write(f"taxi/{name}", content)
    assert "skipped files" not in project.run("taxi_trips").facts
    miles = [row["Distance_Mi"] for row in written_trips(project)]
    assert (len(miles), round(miles[0], 5), miles.count(None), miles.count(0)) == (
        5000,
        0.77102,
        120,
        64,
    )
    assert round(math.fsum(filter(None, miles)), 2) == 11913.54
    project.run("taxi_vendor_totals")
    assert vendor_totals(project) == [
        ("CMT", 207, 97481, 417.0, Decimal("1910.40")),
        ("VTS", 10697, 2929860, 16760.14, Decimal("72709.04")),
    ]


def test_distances_and_every_input_column(project):
    still = {"dropoff_latitude": "40.75", "dropoff_longitude": "-73.98"}
    changes = [
        {},
        {"trip_distance": "6.9"},
        still,
        {"pickup_latitude": "0"},
        {"dropoff_latitude": ""},
    ]
    write(project, [trip(n, note="007", **change) for n, change in enumerate(changes)])
    project.run("taxi_trips")
    rows = written_trips(project)
    a_tenth_of_a_degree = pytest.approx(3959 * math.radians(0.1))
    assert [(row["Distance_Mi"], row["meter_too_short"]) for row in rows] == [
        (a_tenth_of_a_degree, False),
        (a_tenth_of_a_degree, True),
        (0, False),
        (None, None),
        (None, None),
    ]
    assert list(rows[0]) == [*trip(), "Distance_Mi", "meter_too_short", "note"]
    assert (rows[0]["note"], rows[3]["pickup_latitude"]) == ("007", 0)


def test_a_zoned_time_becomes_new_yorks(project):
    write(project, [trip(pickup_datetime="2013-01-01T15:00:00Z")])
    project.run("taxi_trips")
    assert written_trips(project)[0]["pickup_datetime"] == datetime(2013, 1, 1, 10)


def test_repeated_keys_do_not_multiply_and_lone_rows_are_counted(any_database):
    trips = [trip(1), trip(1), trip(1, passenger_count="4"), trip(2), trip(3, medallion="")]
    fares = [fare(1), fare(1, total_amount="0.20"), fare(1), fare(4), fare(3, medallion="")]
    write(any_database, trips, fares)
    outcome = any_database.run("taxi_vendor_totals")
    assert vendor_totals(any_database) == [("CMT", 5, 1200, 14.2, Decimal("10.30"))]
    assert list(map(str, outcome.accounts)) == 2 * [
        "5 read = 2 paired + 0 rejected + 1 superseded + 2 unmatched"
    ]
    assert ("trip_fare_1.csv", "2013-01-01", "no_trip", 1) in any_database.issues(
        "source", "value", "rule", "rows", table="TaxiVendorTotalsIssues"
    )
    any_database.run("taxi_trips")
    assert len(written_trips(any_database)) == 5


@pytest.mark.parametrize("seed", range(4))
def test_any_mix_gives_the_totals_of_a_row_by_row_pairing(project, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(totals, "ROWS_AT_A_TIME", chance.choice([1, 60, 1000]))

    def some(make, **choices):
        return [
            make(chance.randrange(12), pickup_datetime=f"2013-01-0{chance.randint(1, 5)} 10:00:00",
                 vendor_id=chance.choice("AB"), **{n: chance.choice(c) for n, c in choices.items()})
            for _ in range(150)
        ]  # fmt: skip

    trips, fares = some(trip, passenger_count="123"), some(fare, total_amount=["0.10", "7.05"])
    write(project, trips[:70], fares[:90])
    write(project, trips[70:], fares[90:], month=2)
    project.run("taxi_vendor_totals", batch_bytes=chance.choice([2000, 10**6]))

    by_key, expected = defaultdict(lambda: ([], [])), defaultdict(lambda: [0, 0])
    for side, rows in enumerate([trips, fares]):
        for row in rows:
            same_key = by_key[row["medallion"], row["vendor_id"], row["pickup_datetime"]][side]
            same_key += [] if row in same_key else [row]
    for sides in by_key.values():
        for one_trip, its_fare in zip(*sides, strict=False):
            expected[one_trip["vendor_id"]][0] += int(one_trip["passenger_count"])
            expected[one_trip["vendor_id"]][1] += Decimal(its_fare["total_amount"])
    assert {row[0]: [row[1], row[4]] for row in vendor_totals(project)} == expected


def test_a_file_that_was_changed_in_the_work_folder_is_written_again(project):
    write(project, [trip(1)])
    project.run("taxi_trips")
    project.run("taxi_trips")
    (file,) = (project.folder / "data/output/taxi_trips").iterdir()
    file.write_text("Changed in place.")
    project.run("taxi_trips")
    assert len(written_trips(project)) == 1


def test_one_csv_file_replaces_the_parts_and_nothing_else(project):
    write(project, [trip(n, store_and_fwd_flag="=1+1", note="-1.5") for n in range(40)])
    notes = project.write("out/notes.txt", "Mine.")
    project.run("taxi_trips", taxi_output="out", batch_bytes=2000)
    assert len(list(notes.parent.glob("*.parquet"))) > 1
    project.run("taxi_trips", taxi_output="out", taxi_format="csv", taxi_one_file=1)
    assert {path.name for path in notes.parent.iterdir()} == {"notes.txt", "taxi_trips-00001.csv"}
    rows = list(csv.DictReader((notes.parent / "taxi_trips-00001.csv").read_text().splitlines()))
    assert len(rows) == 40
    assert [rows[0][name] for name in ("store_and_fwd_flag", "note", "pickup_datetime")] == [
        "'=1+1", "-1.5", "2013-01-01 10:00:00",
    ]  # fmt: skip


def test_from_blobs_to_blobs(project, container):
    container.upload_blob("in/trip_data_1.csv", as_csv([trip(n) for n in range(40)]))
    container.upload_blob("in/trip_fare_1.csv", as_csv([fare(1)]))
    project.settings |= {
        "taxi_source": f"{container.address}/in",
        "taxi_output": f"{container.address}/out/",
    }
    project.run("taxi_trips", batch_bytes=2000)
    project.run("taxi_trips")
    (name,) = container.list_blob_names(name_starts_with="out/")
    assert len(pq.read_table(io.BytesIO(container.download_blob(name).readall()))) == 40
    assert project.run("taxi_vendor_totals").accounts[0].unmatched == 39


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("trip_data_1.csv", [trip(1)], "CW_ALLOW_SHRINK"),
        ("trip_data_1.csv", as_csv([trip(1), trip(2)])[:-40], "ends in the middle"),
        ("trip_data_1.csv", [fare(1)], "no column passenger_count"),
        (
            "trip_data_1.zip",
            zipped({"trip_data_1.csv": as_csv(list(map(trip, range(9))))}),
            "twice",
        ),
    ],
    ids=["shrunk", "cut", "wrong", "twin"],
)
def test_bad_input_leaves_files_and_totals_as_they_were(project, name, content, cause):
    write(project, list(map(trip, range(9))), list(map(fare, range(9))))
    for step in ("taxi_trips", "taxi_vendor_totals"):
        project.run(step)
    before = written_trips(project), vendor_totals(project)
    project.write(f"taxi/{name}", content)
    for step in ("taxi_trips", "taxi_vendor_totals"):
        assert cause in project.flow_stops(step)
        assert "never replaces" in project.flow_stops(step, taxi_source=None)
    assert (written_trips(project), vendor_totals(project)) == before


def test_totals_need_fares_of_the_same_trips(project):
    write(project, [trip(1)])
    assert "named like trip_fare_1.csv" in project.flow_stops("taxi_vendor_totals")
    write(project, [trip(1)], [fare(2)])
    assert "No trip in trip_data_1.csv has a fare" in project.flow_stops("taxi_vendor_totals")


def test_a_line_of_totals_is_no_trip(project):
    totals_line = dict.fromkeys(trip(), "") | {"medallion": "Total", "trip_distance": "14.2"}
    write(project, [trip(1), trip(2, vendor_id=""), totals_line])
    project.run("taxi_trips")
    assert [row["medallion"] for row in written_trips(project)] == ["M1", "M2"]
    assert project.issues("row", "rule", table="TaxiTripsIssues") == [(3, "not_a_trip")]


@pytest.mark.parametrize(("copy", "rows"), [("trip_data_1 (1).csv", 30), ("trip_data_7.csv", 25)])
def test_a_second_download_stops_even_if_it_broke_off(project, copy, rows):
    write(project, [trip(n) for n in range(30)])
    project.write(f"taxi/{copy}", [trip(n) for n in range(rows)])
    message = project.flow_stops("taxi_trips")
    assert copy in message and "look like one file twice" in message


def test_fares_without_a_trip_count_as_unmatched(project):
    write(project, [trip(1)], [fare(n) for n in range(1, 6)])
    facts = project.run("taxi_vendor_totals").facts
    assert [facts[n] for n in ("rows read", "rows unmatched", "fares without a trip")] == [6, 4, 4]


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_reader_never_sees_the_parts_of_two_runs(project, monkeypatch, is_shared):
    folder, seen = project.folder / "data/output/taxi_trips", set()
    write(project, [trip(n) for n in range(30)])
    assert project.run("taxi_trips", batch_bytes=1000).facts["folder"] == str(folder)
    if is_shared:
        (folder / "notes.txt").write_text("mine")

    def look_before(change, *arguments, **options):
        files = list(folder.glob("*.parquet"))
        vendors = [v for file in files for v in pq.read_table(file)["vendor_id"].to_pylist()]
        seen.add((len(vendors), *sorted(set(vendors))))
        return change(*arguments, **options)

    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, name, partial(look_before, getattr(os, name)))
    write(project, [trip(n, vendor_id="VTS") for n in range(30)])
    project.run("taxi_trips", batch_bytes=1000)
    assert max(map(len, seen)) == 2
    assert is_shared or seen == {(30, "CMT"), (0,), (30, "VTS")}
    assert (folder / "notes.txt").exists() == is_shared


def test_parquet_gives_plain_text_and_not_categories(project):
    write(project, [trip(n) for n in range(3)])
    project.run("taxi_trips")
    layout = pq.read_table(project.folder / "data/output/taxi_trips").schema
    assert {str(layout.field(name).type) for name in ("medallion", "vendor_id")} == {"string"}


@pytest.mark.parametrize("padding", ["", " " * 40, "\ufeff" * 20])
def test_a_second_header_among_long_keys_is_no_trip(project, padding):
    text = as_csv([trip(n, medallion=f"{n:032X}A") for n in range(3)])
    project.write("taxi/trip_data_1.csv", text + padding + text.partition("\n")[0] + "\n")
    account = project.run("taxi_trips").accounts[0]
    assert (account.read, account.published) == (3, 3)


def test_the_files_hold_nothing_of_a_rejected_row(project):
    totals_row = trip(9, medallion="LEFT-OUT", vendor_id="", pickup_datetime="")
    write(project, [trip(1), totals_row, trip(2)])
    assert project.run("taxi_trips").accounts[0].rejected == 1
    (path,) = project.folder.glob("data/output/taxi_trips/*.parquet")
    stored = pq.read_table(path, read_dictionary=["medallion"])["medallion"].chunk(0).dictionary
    assert set(stored.to_pylist()) == {trip(n)["medallion"] for n in (1, 2)}
