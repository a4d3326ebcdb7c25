"""The feeds, against stand-ins for their publishers."""

import json
import os
import random
import shutil
from datetime import date, timedelta

import pytest

from benchmarks import generate
from crime_weather.defs.crime import feed as portal
from crime_weather.defs.crime.assets import CRIME_SOURCE
from crime_weather.lib.sources.feeds import client
from crime_weather_tests.project import Project
from crime_weather_tests.rows import crimes, weather_days
from crime_weather_tests.servers import publishers, wait_until, web
from crime_weather_tests.servers.publishers import KEY, PASSING_FAULTS

FIRST = generate.FIRST_DAY
LAST = FIRST + timedelta(99)
LIVE = os.environ.get("CW_TEST_LIVE_FEEDS")
LIVE_KEY = os.environ.get("CW_VISUALCROSSING_KEY")


@pytest.fixture
def city(project, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", (5, 0.9))
    monkeypatch.setattr(portal, "PAGE_ROWS", 400)
    download, weather = generate.write_inputs(project.folder / "made up", 2000, 100)
    server = publishers.Portal()
    server.load(download)
    project.today = LAST + timedelta(8)
    with web.serving(server) as url:
        project.settings |= {"crime_source": "portal", "portal_url": url, "weather_source": weather}
        yield server


@pytest.fixture
def sky(project, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", (5, 0.9))
    server = publishers.Weather(newest=LAST)
    project.today = LAST + timedelta(4)
    with web.serving(server) as url:
        project.settings |= {"noaa_url": url, "visualcrossing_url": url, "visualcrossing_key": KEY}
        yield server


def from_a_fresh_export(project, city):
    fresh = Project(project.folder / "fresh")
    city.export(fresh.folder / "crime.csv")
    fresh.publish(weather_source=project.settings["weather_source"], allow_shrink=1, full_reload=1)
    return fresh.merged()


def mirror_index(project, feed="portal"):
    return json.loads((project.folder / f"data/output/mirrors/{feed}/index.json").read_text())


def test_one_command_builds_the_table_from_nothing(project, city, sky):
    sources = ["--crime", "portal", "--weather", "noaa"]
    settings = {"end_date": LAST, "portal_token": "app-token-1"}
    code, output = project.command("check", *sources, **settings)
    assert code == 0, output
    assert not (project.folder / "data/output/mirrors").exists()
    code, output = project.command("run", *sources, **settings)
    assert "2,000 read = 2,000 published" in output
    assert {row["temp_unit"] for row in project.merged()} == {"F"}
    assert {query["token"] for query in city.queries} == {"app-token-1"}
    assert {query["path"] for query in city.queries} == {"/api/v3/views/ijzp-q8t2/query.json"}


def test_a_mirror_goes_on_from_soda_2_to_soda_3_and_outlasts_its_faults(project, city):
    project.publish()
    assert {query["path"] for query in city.queries} == {"/resource/ijzp-q8t2.csv"}
    city.database.execute(
        "UPDATE crimes SET ward = NULL, updated_on = '2030-01-01' WHERE id % 9 = 0"
    )
    city.faults = [step for fault in PASSING_FAULTS[:-1] for step in (fault, None)]
    project.publish(portal_token="app-token-1")
    assert not city.faults
    assert project.merged() == from_a_fresh_export(project, city)


@pytest.mark.parametrize("seed", range(2))
def test_after_any_changes_and_faults_the_table_equals_a_fresh_export(project, city, seed):
    chance = random.Random(seed)
    for night in range(5):
        now = f"TIMESTAMP '{LAST + timedelta(10 + night)}'"
        # The last two leave `updated_on` as it was, so only the tallies can see them.
        for change in [
            f"INSERT INTO crimes SELECT * REPLACE (id + {10**6 * 2**night} AS id, "
            f"{now} AS updated_on) FROM crimes",
            f"UPDATE crimes SET arrest = 'true', ward = '{night + 1}', updated_on = {now}",
            f"UPDATE crimes SET date = TIMESTAMP '{FIRST + timedelta(chance.randrange(-9, 99))}', "
            f"updated_on = {now}",
            "DELETE FROM crimes",
            f"UPDATE crimes SET id = id + {10**8 * 2**night}",
        ]:
            city.database.execute(f"{change} WHERE id % 199 = {chance.randrange(199)}")
        city.faults = [chance.choice([*PASSING_FAULTS, *[None] * 20]) for _ in range(30)]
        project.publish(allow_shrink=1)
        assert project.merged() == from_a_fresh_export(project, city), night


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_a_passing_fault_in_any_kind_of_request_is_outlasted(project, city, fault):
    city.faults = [fault, None, fault, None, None, fault]
    assert project.publish().account.published == 2000


def test_a_later_night_asks_for_little_and_a_quiet_one_rewrites_nothing(project, city):
    project.publish(end_date=LAST - timedelta(1))
    city.rows_sent = 0
    written = project.publish().rows_written
    assert 0 < written < 40
    # A tally for each day, the overlap and the new day.
    assert city.rows_sent < 100 + 8 * 20
    before = mirror_index(project)
    assert project.publish().rows_written == 0
    assert mirror_index(project) == before


def test_a_first_fetch_that_is_killed_is_taken_up_again(project, city):
    city.faults = [*[None] * 4, *["slow"] * 5]
    with project.start("run", end_date=LAST) as run:
        wait_until(lambda: len(city.queries) > 4)
        run.kill()
    city.faults = []
    with project.sources() as sources, pytest.raises(Exception, match="has nothing"):
        sources.listing(CRIME_SOURCE)
    fetched, city.rows_sent = city.rows_sent, 0
    assert project.publish().account.published == 2000
    assert fetched > 1000 > city.rows_sent


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        (lambda city: city.faults.extend(["empty"] * 99), "an empty reply"),
        (lambda city: city.database.execute("DELETE FROM crimes"), "has no crimes"),
        (lambda city: city.faults.extend([None, None, *[503] * 6]), "answered 503"),
        (lambda city: city.faults.extend(["html"] * 6), "a web page"),
        (lambda city: city.faults.append(403), "CW_PORTAL_TOKEN"),
        (lambda city: setattr(city, "without_column", "ward"), "no longer sends the column ward"),
        (lambda city: city.database.execute("ALTER TABLE crimes DROP ward"), "ward"),
    ],
)
def test_a_lasting_fault_stops_with_the_mirror_as_it_was(project, city, trouble, cause):
    project.publish()
    before = mirror_index(project)
    city.database.execute("UPDATE crimes SET updated_on = '2019-01-01' WHERE id % 100 = 0")
    trouble(city)
    assert cause in project.stops()
    assert mirror_index(project) == before
    with project.sources() as sources:
        assert len(sources.listing(CRIME_SOURCE).files) == 4


def test_a_narrower_range_loses_rows_only_in_replace_and_the_mirror_keeps_them(project, city):
    project.publish()
    later = FIRST + timedelta(45)
    assert project.publish(start_date=later).facts["dagster/row_count"] == 2000
    assert "CW_ALLOW_SHRINK" in project.stops(start_date=later, load_mode="replace")
    city.database.execute(
        "UPDATE crimes SET ward = '1', updated_on = '2019-01-01' WHERE id = 11000007"
    )
    city.database.execute(f"UPDATE crimes SET updated_on = '2020-01-01' WHERE date > '{LAST}'")
    narrow = project.publish(start_date=later, load_mode="replace", allow_shrink=1)
    assert narrow.facts["date range"].startswith(str(later))
    city.rows_sent = 0
    project.publish()
    assert city.rows_sent < 300
    assert project.merged() == from_a_fresh_export(project, city)


def test_without_a_mirror_removed_rows_still_go_and_other_dates_stay(project, city):
    project.publish()
    shutil.rmtree(project.folder / "data/output")
    city.database.execute("DELETE FROM crimes WHERE id = (SELECT arg_max(id, date) FROM crimes)")
    facts = project.publish(start_date=FIRST + timedelta(45)).facts
    assert (facts["rows added"], facts["rows changed"], facts["rows removed"]) == (0, 0, 1)
    assert project.merged() == from_a_fresh_export(project, city)


def test_some_dates_are_fetched_anew_and_no_other_changes(project, city):
    project.publish()
    city.database.execute("UPDATE crimes SET description = 'CHANGED IN SILENCE'")
    days = [FIRST + timedelta(n) for n in (29, 30, 31)]
    project.publish(from_date=days[0], until_date=days[-1])
    rows = project.merged()
    assert len(rows) == 2000
    assert all((r["Description"] == "CHANGED IN SILENCE") == (r["Date"] in days) for r in rows)


def test_a_lost_month_is_fetched_again(project, city):
    project.publish()
    next(project.folder.glob("data/output/mirrors/portal/2018-02*")).unlink()
    assert project.publish().account.published == 2000


@pytest.mark.parametrize("feed", ["noaa", "visualcrossing"])
def test_weather_fills_gaps_rereads_the_latest_days_and_loses_none(project, sky, feed):
    gap = FIRST + timedelta(40)
    sky.changes[gap], sky.faults = None, ["short", "html", "empty", 500, "cut"]
    assert len(project.formatted_weather(weather_source=feed)) == 99
    sky.changes = {LAST: {"tempmax": "70"}, LAST - timedelta(1): None, FIRST: {"tempmax": "9"}}
    sky.rows_sent = 0
    days = project.formatted_weather(weather_source=feed)
    assert (len(days), days[-1]["tempmax"], sky.rows_sent) == (100, 70, 7)
    sky.faults = ["empty"] * 20
    assert project.formatted_weather(weather_source=feed) == days
    assert mirror_index(project, feed)["temp_unit"] == "F"


def test_a_feeds_unit_is_known_even_where_the_values_leave_it_open(project, sky):
    sky.changes[FIRST] = {"tempmax": "12", "tempmin": "4"}
    (day,) = project.formatted_weather(weather_source="noaa", end_date=FIRST, temp_unit="C")
    assert day["temp_unit"] == "F"


def test_a_feed_that_ignores_the_unit_stops(project, sky):
    sky.changes = {FIRST + timedelta(n): {"unit": "C"} for n in range(100)}
    assert "asked for F, but sent C" in project.stops(crimes(1, day=FIRST), weather_source="noaa")


def test_visual_crossing_stays_within_its_quota_and_goes_on_the_next_day(project, sky):
    project.settings |= {
        "weather_source": "visualcrossing",
        "visualcrossing_quota": 60,
        "end_date": "2099-01-01",
    }
    sky.quota, sky.newest = 60, date(2099, 1, 1)
    days = project.formatted_weather()
    assert (len(days), days[-1]["datetime"]) == (60, project.today - timedelta(1))
    assert (project.formatted_weather(), len(sky.queries)) == (days, 1)

    project.write("data/output/mirrors/visualcrossing/quota", "2000-01-01 60")
    sky.quota = 0
    assert (project.formatted_weather(), len(sky.queries)) == (days, 2)
    project.write("data/output/mirrors/visualcrossing/quota", "2000-01-02 60")
    sky.quota = 60
    assert len(project.formatted_weather()) == 103


@pytest.mark.parametrize("faults", [[400], [500] * 6, ["slow", 401], [302]])
def test_the_key_is_in_no_error_or_log(project, sky, caplog, faults):
    sky.faults = faults
    message = project.stops(crimes(1, day=FIRST), weather_source="visualcrossing")
    assert message.startswith("Visual Crossing answered")
    assert KEY not in message + caplog.text


@pytest.mark.skipif(not LIVE, reason="CW_TEST_LIVE_FEEDS=1 asks the real publishers")
@pytest.mark.parametrize("feed", ["portal", "noaa", "visualcrossing"])
def test_live(project, feed):
    if feed == "visualcrossing" and not LIVE_KEY:
        pytest.skip("CW_VISUALCROSSING_KEY is not set")
    source = {"crime_source" if feed == "portal" else "weather_source": feed}
    project.settings |= {
        "start_date": "2022-07-20",
        "end_date": "2022-07-22",
        "retry_wait_seconds": 5,
    }
    project.publish(crimes(1), weather_days(), visualcrossing_key=LIVE_KEY, **source)
    rows = project.merged()
    assert len(rows) > 1500 if feed == "portal" else 75 < rows[0]["tempmax"] < 100


def revise(city, day, nth, updated):
    ids = f"SELECT id FROM crimes WHERE date::DATE = '{day}' ORDER BY id LIMIT 1 OFFSET {nth}"
    city.database.execute(
        f"UPDATE crimes SET block = 'REVISED', updated_on = '{updated}' WHERE id = ({ids})"
    )


def test_an_update_that_arrives_does_not_hide_one_that_was_lost(project, city):
    revise(city, LAST, 0, "2019-01-01")
    project.publish()
    for nth in range(4):
        revise(city, FIRST, nth, "2019-01-02")
    city.faults = [None, "short", "empty"]
    project.publish()
    assert project.merged() == from_a_fresh_export(project, city)


def test_nor_one_that_was_made_while_its_day_was_out_of_range(project, city):
    project.publish()
    revise(city, FIRST, 0, "2019-01-01")
    revise(city, LAST, 0, "2019-01-10")
    project.publish(start_date=FIRST + timedelta(1))
    revise(city, FIRST, 1, "2019-01-11")
    project.publish()
    assert project.merged() == from_a_fresh_export(project, city)


def test_refused_requests_use_up_no_quota_and_an_odd_key_stays_secret(project, sky):
    project.settings |= {"weather_source": "visualcrossing", "visualcrossing_quota": 110}
    refusal = project.stops(crimes(1, day=FIRST), visualcrossing_key='"my.odd key"')
    assert "No account found" in refusal and "my.odd" not in refusal
    sky.faults = [503] * 4
    assert len(project.formatted_weather()) == 100
