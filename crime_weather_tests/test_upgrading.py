"""What an earlier release stored opens whole. That release is taken from the git history."""

import io
import json
import subprocess
import tarfile
from datetime import timedelta

import pytest

from benchmarks import generate
from crime_weather_tests.project import REPOSITORY
from crime_weather_tests.rows import crime, crimes_by_day, order, weather_days
from crime_weather_tests.servers import publishers, unavailable, web

FORMAT_1 = "b93bff2"


@pytest.fixture(scope="session")
def release_folder(tmp_path_factory):
    archive = subprocess.run(["git", "archive", FORMAT_1], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        unavailable(f"the git history does not reach back to {FORMAT_1}")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


@pytest.fixture
def release(project, release_folder, monkeypatch):
    """Runs a command of the release."""

    def run(*arguments, **settings):
        with monkeypatch.context() as patch:
            patch.setenv("PYTHONPATH", str(release_folder))
            code, output = project.command(*arguments, **settings)
        assert code == 0, output
        assert list(project.folder.glob("data/output/staging/*/manifest.json"))

    return run


def test_a_warehouse(any_database, release):
    project, tables = any_database, ("CrimeWeatherMerged", "CrimeWeatherDaily")
    project.write("crime.csv", [*crimes_by_day(5, 3), crime(99, Ward="0")])
    release("run")
    assert {load["format_version"] for load in project.table("PipelineLoads")} == {1}
    before, issues, (load,) = [*map(project.table, tables)], project.issues(), project.loads()
    project.report()
    assert ([*map(project.table, tables)], project.issues()) == (before, issues)
    assert load.items() <= project.loads()[0].items()
    assert [(n["format_version"], n["rows_written"]) for n in project.loads()[1:]] == [(2, 0)]
    assert not any(path.is_dir() for path in project.folder.glob("data/output/staging/*"))


def test_a_warehouse_whose_first_file_has_gone(project, release):
    rows, days = crimes_by_day(6, 30), weather_days(6)
    project.settings |= {"crime_source": "in", "weather_source": "sky"}
    for name, half in (("1.csv", slice(0, 3)), ("2.csv", slice(3, 6))):
        project.write(f"in/{name}", rows[30 * half.start : 30 * half.stop])
        project.write(f"sky/{name}", days[half])
    release("run")
    before = project.tables("CrimeWeatherMerged", "CrimeWeatherDaily")
    for name in ("in/1.csv", "sky/1.csv"):
        (project.folder / name).unlink()
    assert project.report().facts["rows kept"] == 90
    assert project.tables(*before) == before
    project.write("in/2.csv", [*rows[90:-1], crime(1, Ward="7")])
    facts = project.publish().facts
    assert [facts[f"rows {kind}"] for kind in ("added", "changed", "removed")] == [0, 1, 1]


def test_a_customer_history(project, release):
    project.settings["orders_source"] = project.write("orders.csv", [order(1, 1), order(2, 2)])
    release("run", "--flow", "customers")
    project.write("orders.csv", [order(5, 1, City="Moved")])
    release("run", "--flow", "customers")
    before = project.table("DimCustomer")
    project.write("orders.csv", [order(1, 1), order(6, 3)])
    project.run("dim_customer")
    *old, new = project.table("DimCustomer")
    assert (old, len(old), new["CustomerKey"], new["SourceID"]) == (before, 3, 4, "3")


def test_feed_mirrors(project, release):
    last = generate.FIRST_DAY + timedelta(59)
    city, sky = publishers.Portal(), publishers.Weather(newest=last)
    city.load(generate.write_inputs(project.folder / "made up", 2000, 60)[0])
    with web.serving(city) as portal, web.serving(sky) as noaa:
        project.settings |= {"crime_source": "portal", "weather_source": "noaa", "end_date": last}
        project.settings |= {"portal_url": portal, "noaa_url": noaa}
        release("run")
        paths = list(project.folder.glob("data/output/mirrors/*/index.json"))
        before = project.merged(), [json.loads(path.read_text()) for path in paths]
        city.rows_sent = sky.rows_sent = 0
        project.publish()
    assert (project.merged(), [json.loads(path.read_text()) for path in paths]) == before
    assert (len(paths), sky.rows_sent) == (2, 7)
    assert city.rows_sent < 400
