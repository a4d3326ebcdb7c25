"""Batches on a real Dask cluster."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pyarrow.parquet as pq
import pytest
from distributed import Client

from benchmarks import generate, generate_flows
from crime_weather.lib import cluster
from crime_weather_tests.project import Project
from crime_weather_tests.rows import crimes
from crime_weather_tests.servers import dask_cluster, free_port, wait_until


def test_the_same_rows_as_a_local_run_even_when_a_worker_is_killed(project, tmp_path, monkeypatch):
    crime, weather = generate.write_inputs(tmp_path / "in", 20_000, 60, dirty_share=0.01)
    generate_flows.write_taxi_month(tmp_path / "taxi", 1, 20_000, seed=2)
    local = Project(tmp_path / "local")
    sources = {"crime_source": crime, "weather_source": weather, "taxi_source": tmp_path / "taxi"}

    def rows(of, **settings):
        of.publish(**sources, **settings)
        of.run("taxi_trips", **sources, **settings)
        of.run("taxi_vendor_totals", **sources, **settings)
        trips = pq.read_table(of.folder / "data/output/taxi_trips")
        return of.merged(), of.issues(), of.table("TaxiVendorTotals"), trips

    expected = rows(local)
    # From here on, only the workers can parse.
    monkeypatch.delattr("pyarrow.csv.read_csv")
    with dask_cluster.running(tmp_path, 2) as (address, workers), Client(address) as client:
        client.wait_for_workers(2, timeout=90)
        with project.sources(dask_address=address) as run:
            pids = run.work_folder.run_all([partial(os.getpid)] * 8)
            assert set(pids) <= {w.pid for w in workers}
        with ThreadPoolExecutor() as pool:
            run = pool.submit(rows, project, dask_address=address, batch_bytes=150_000)
            parts = partial(project.folder.glob, "data/output/staging/*.arrow")
            wait_until(lambda: run.done() or (list(parts()) and all(client.processing().values())))
            workers[0].kill()
            assert not run.done()
            assert run.result() == expected


def test_what_is_wrong_with_a_cluster_is_named(project, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    project.write("crime.csv", crimes(1))
    assert "No Dask scheduler" in project.stops(dask_address=f"tcp://127.0.0.1:{free_port()}")
    with dask_cluster.running(tmp_path, 1) as (address, (worker,)):
        with monkeypatch.context() as patch:
            patch.setattr(cluster, "library_version", lambda: "another")
            assert "another version" in project.stops(dask_address=address)
        worker.kill()
        monkeypatch.setattr(cluster, "WORKERLESS_SECONDS", 1)
        assert "no workers" in project.stops(dask_address=address)


def test_a_worker_must_share_the_work_folder(tmp_path):
    with pytest.raises(cluster.DataError, match="does not see"):
        cluster._check_worker(tmp_path / "marker", "token", cluster.library_version())
