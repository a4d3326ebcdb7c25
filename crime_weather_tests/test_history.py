"""The table is the record: what each load mode keeps, with or without a work folder."""

import random
import shutil
from datetime import timedelta

import pytest

from crime_weather.defs.merged import entries, load
from crime_weather.lib.warehouse.backend import Backend
from crime_weather.lib.warehouse.duckdb_file import DuckDB
from crime_weather_tests import reference
from crime_weather_tests.project import MERGED, in_order
from crime_weather_tests.rows import (
    DAY,
    as_csv,
    crime,
    crimes,
    crimes_by_day,
    weather,
    weather_days,
)

KINDS = ("added", "changed", "removed", "kept")


def changes(outcome):
    return tuple(outcome.facts[f"rows {kind}"] for kind in KINDS)


def ids(project):
    return [row["ID"] for row in project.merged()]


def forget_the_work_folder(project):
    shutil.rmtree(project.folder / "data/output", ignore_errors=True)


class Landing:
    """A folder whose files come, change and go, with the newest version of each."""

    def __init__(self, project, name, chance, make):
        self.project, self.name, self.chance, self.make = project, name, chance, make
        self.newest = {}

    def change(self):
        chance, number = self.chance, self.chance.randrange(12)
        for path in sorted(self.project.folder.glob(f"{self.name}/*")):
            if chance.random() < 0.3:
                path.unlink()
        # Each version starts on the same day, so that no day has rolled off.
        first, *others = self.newest.get(number) or self.make(number)
        kept = [row for row in others if chance.random() < 0.7]
        rows = [first, *kept, *self.make(number)[1 : chance.randrange(1, 5)]]
        # A weather file has one row for a day.
        self.newest[number] = list({r.get("datetime", n): r for n, r in enumerate(rows)}.values())
        self.project.write(f"{self.name}/{number}.csv", self.newest[number])

    def in_order(self):
        return [self.newest[number] for number in sorted(self.newest)]


@pytest.mark.parametrize(
    ("any_database", "seed"),
    [("project", 0), ("project", 1), ("on_postgres", 2), ("stub", 3)],
    indirect=["any_database"],
)
def test_after_any_files_the_table_equals_a_full_load_of_their_newest_versions(
    any_database, seed, monkeypatch
):
    project, chance = any_database, random.Random(seed)
    monkeypatch.setattr(load, "MOST_SMALL_CHUNKS", 4)
    monkeypatch.setattr(entries, "MANY_COPIES", 1)
    project.settings |= {"crime_source": "crime", "weather_source": "weather"}

    def some_crimes(file):
        return [
            crime(
                chance.randrange(1, 25) if offset else 100 + file,
                DAY + timedelta(offset),
                without=["ID"] if file % 3 == 0 else [],
                Ward=chance.choice(["1", "2", "99"]),
                Primary_Type=chance.choice(["THEFT"] * 9 + [""]) if offset else "THEFT",
                Updated_On=f"08/0{chance.randrange(1, 3)}/2022 04:50:00 PM",
            )
            for offset in [0, *chance.choices(range(1, 7), k=8)]
        ]

    def some_weather(_):
        offsets = [0, *chance.sample(range(1, 7), 3)]
        return [weather(DAY + timedelta(n), temp=str(chance.randrange(22, 26))) for n in offsets]

    crime_files = Landing(project, "crime", chance, some_crimes)
    weather_files = Landing(project, "weather", chance, some_weather)
    for night in range(14):
        crime_files.change()
        if not night or chance.random() < 0.5:
            weather_files.change()
        if chance.random() < 0.4:
            forget_the_work_folder(project)
        before = project.merged() if night else []
        added, _, removed, _ = changes(project.publish(allow_shrink=1))
        readings = [row for rows in weather_files.in_order() for row in rows]
        expected, _ = reference.merged(crime_files.in_order(), readings)
        assert project.merged() == in_order(expected), night
        assert len(before) + added - removed == len(expected)


def test_two_weeks_of_daily_files_with_a_week_of_retention(project, webhook):
    project.settings["crime_source"] = "in"
    project.write("weather.csv", weather_days(14))
    for night in range(14):
        project.write(f"in/{night}.csv", crimes(100, 1 + 100 * night, day=DAY + timedelta(night)))
        (project.folder / f"in/{night - 7}.csv").unlink(missing_ok=True)
        forget_the_work_folder(project)
        assert changes(project.publish()) == (100, 0, 0, max(0, night - 6) * 100)
    project.report()
    assert sum(day["crimes"] for day in project.table("CrimeWeatherDaily")) == 1400
    assert (ids(project), webhook.texts) == (list(range(1, 1401)), [])


@pytest.mark.parametrize(
    ("mode", "left", "revised", "another"),
    [
        ("keep", [1, 2, 3, 4], [1, 2, 3, 5], [9]),
        ("add", [1, 2, 3, 4], [1, 2, 3, 4, 5], [1, 2, 3, 4, 5, 9]),
        ("replace", [3, 4], [3, 5], [9]),
    ],
)
def test_each_mode(project, mode, left, revised, another):
    project.settings |= {"crime_source": "in", "load_mode": mode}
    first, _ = project.write("in/1.csv", crimes(2)), project.write("in/2.csv", crimes(2, 3))
    project.publish()
    first.unlink()
    project.publish()
    assert ids(project) == left
    project.write("in/2.csv", [crime(3), crime(5)])
    project.publish()
    assert ids(project) == revised
    project.publish([crime(9)], crime_source="crime.csv")
    assert ids(project) == another


@pytest.mark.parametrize(("mode", "days"), [("keep", 23), ("add", 23), ("replace", 16)])
def test_up_to_seven_days_roll_off_the_start_of_a_file(project, mode, days):
    rows, readings = crimes_by_day(days=23, each=30), weather_days(23)
    project.publish(rows[: 20 * 30], readings[:20], load_mode=mode)
    project.publish(rows[7 * 30 :], readings[7:], load_mode=mode)
    assert (len(project.merged()), len(project.table("Weather"))) == (days * 30, days)


def test_more_than_seven_days_off_the_start_are_a_loss(project):
    rows = crimes_by_day(days=12, each=30)
    project.publish(rows)
    assert "8 whole days" in project.stops(rows[8 * 30 :])
    assert changes(project.publish(load_mode="add")) == (0, 0, 0, 240)


def test_a_crime_waits_for_its_weather_though_its_file_has_gone(any_database):
    project, late = any_database, DAY + timedelta(1)
    path = project.write("in/1.csv", [crime(1), crime(2, late)])
    assert project.publish(None, [weather()], crime_source="in").account.unmatched == 1
    path.unlink()
    forget_the_work_folder(project)
    assert changes(project.publish(None, [weather(late)], crime_source="in")) == (1, 0, 0, 2)
    expected, _ = reference.merged([[crime(1), crime(2, late)]], weather_days(2))
    assert project.merged() == expected
    assert [day["datetime"] for day in project.table("Weather")] == [DAY, late]


def test_an_empty_folder_is_a_fault_only_if_nothing_ever_came_from_it(project):
    (project.folder / "in").mkdir()
    assert "no " in project.stops(crime_source="in")
    project.publish(crimes(3))
    assert "CW_CRIME_SOURCE" in project.stops(crime_source="in")
    assert ids(project) == [1, 2, 3]


def test_each_loads_changes_are_listed_for_a_time(any_database):
    project = any_database
    project.publish(crimes(3))
    assert project.table("CrimeWeatherChanges") == []
    assert changes(project.publish([crime(1), crime(2, Ward="7"), crime(4)])) == (1, 1, 1, 0)
    number = project.loads()[-1]["load_number"]
    assert [tuple(row.values()) for row in project.table("CrimeWeatherChanges")] == [
        (number, 2, DAY, "changed"),
        (number, 3, DAY, "removed"),
        (number, 4, DAY, "added"),
    ]
    project.sql(f"UPDATE {project.name('PipelineLoads')} SET loaded_at = '2020-01-01'")
    project.publish()
    assert project.table("CrimeWeatherChanges") == []


def test_only_the_dates_asked_for_are_done_again(project):
    rows = crimes_by_day(days=5, each=2)
    project.publish(rows)
    days = [DAY + timedelta(n) for n in (1, 2)]
    project.write("crime.csv", [row | {"Ward": "7"} for row in rows[1:-1]])
    project.write("weather.csv", weather_days(temp="22"))
    code, output = project.command("run", "--from", days[0], "--until", days[1])
    assert (code, "0 added, 4 changed, 0 removed" in output) == (0, True), output
    assert len(published := project.merged()) == 10
    assert all((r["Ward"] == 7) == (r["temp"] == 22) == (r["Date"] in days) for r in published)
    assert changes(project.publish()) == (0, 4, 2, 0)


def test_feed_dates_with_files_point_to_from_and_until(project, caplog):
    project.publish(crimes(2), start_date=DAY + timedelta(1))
    assert ids(project) == [1, 2]
    assert "use --from and --until" in caplog.text


def test_the_daily_table_follows_the_published_one_whoever_loaded_it(project):
    project.settings["crime_source"] = "in"
    first = project.write("in/1.csv", crimes(3))
    project.report()
    first.unlink()
    project.write("in/2.csv", crimes(2, 4))
    project.publish(work_dir="another machine")
    project.run("daily_crime_weather")
    assert [day["crimes"] for day in project.table("CrimeWeatherDaily")] == [5]


def test_the_stale_alert_needs_no_work_folder(project, webhook):
    project.write("crime.csv", crimes(1))
    for night in (0, 3, 4):
        assert webhook.texts == []
        project.today = DAY + timedelta(20 + night)
        forget_the_work_folder(project)
        project.publish()
    assert "has not advanced since" in webhook.texts[0]


def test_a_work_folder_that_vanishes_in_mid_run(project, monkeypatch):
    start = load.Load.__init__
    monkeypatch.setattr(
        load.Load, "__init__", lambda *given: forget_the_work_folder(project) or start(*given)
    )
    assert "was emptied or removed during the run" in project.stops(crimes(2))


def test_rows_deleted_by_hand_come_back_only_if_their_file_is_there(project, caplog):
    project.settings["crime_source"] = "in"
    first, _ = project.write("in/1.csv", crimes(2)), project.write("in/2.csv", crimes(2, 3))
    project.publish()
    first.unlink()
    project.sql(f'DELETE FROM {project.name("CrimeWeatherMerged")} WHERE "ID" IN (1, 3)')
    project.run(MERGED, "raw_crime", "formatted_crime")
    assert ids(project) == [2, 3, 4]
    assert "deleted by hand" in caplog.text


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM {0} WHERE name <> 'index'",
        "DELETE FROM {0} WHERE name = 'index' AND piece = 0",
        "UPDATE {0} SET content = (SELECT min(content) FROM {0} WHERE name <> 'index')",
    ],
)
def test_a_damaged_ledger_stops_the_load_and_can_be_started_anew(project, damage, monkeypatch):
    monkeypatch.setattr(DuckDB, "blob_piece_bytes", 100)
    project.settings["crime_source"], ledger = "in", project.name("CrimeWeatherLedger")
    first = project.write("in/1.csv", crimes(2))
    project.publish()
    first.unlink()
    project.write("in/2.csv", crimes(2, 3))
    project.sql(damage.format(ledger))
    assert "CrimeWeatherLedger is damaged" in project.stops()
    assert ids(project) == [1, 2]
    project.sql(f"DROP TABLE {ledger}")
    project.publish()
    assert ids(project) == [1, 2, 3, 4]


def test_a_ledger_of_many_pieces_is_read_back_whole(any_database, monkeypatch):
    monkeypatch.setattr(Backend, "blob_piece_bytes", 100)
    project = any_database
    project.settings["crime_source"] = "in"
    first = project.write("in/1.csv", crimes(300))
    project.publish()
    first.unlink()
    project.write("in/2.csv", crimes(2, 300))
    assert project.publish().facts["rows kept"] == 299
    assert max(row["piece"] for row in project.table("CrimeWeatherLedger")) > 1


def test_bad_files_are_all_named_or_else_skipped(project, webhook):
    project.settings["crime_source"] = "in"
    for name, content in {"1": crimes(2), "2": crimes(2, 3), "3": crimes(2, 5)}.items():
        project.write(f"in/{name}.csv", content)
    project.publish()
    for name, content in {"2": "", "4": crimes(30, 10, Date="?"), "5": crimes(1, 7)}.items():
        project.write(f"in/{name}.csv", content)
    causes = ["2.csv: it is empty", "4.csv: 30 of its 30 rows"]
    message = project.stops()
    assert all(text in message for text in [*causes, "CW_SKIP_BAD_FILES"])
    check = project.publish(skip_bad_files=1).checks["formatted_crime", "no_files_skipped"]
    assert not check.passed
    assert all(cause in check.description and cause in webhook.texts[-1] for cause in causes)
    assert ids(project) == [1, 2, 3, 4, 5, 6, 7]


def test_with_both_folders_emptied_the_report_still_follows_the_table(project):
    project.settings |= {"crime_source": "in", "weather_source": "sky"}
    files = project.write("in/1.csv", crimes(30)), project.write("sky/1.csv", weather_days())
    project.report()
    for path in files:
        path.unlink()
    forget_the_work_folder(project)
    assert changes(project.report()) == (0, 0, 0, 30)
    assert "CW_CRIME_SOURCE" in project.stops(load_mode="replace", allow_shrink=1)
    assert [day["crimes"] for day in project.table("CrimeWeatherDaily")] == [30]


def test_blobs_that_expire_leave_their_rows(project, container):
    project.settings["crime_source"] = f"{container.address}/in"
    for night in range(2):
        container.upload_blob(f"in/{night}.csv", as_csv([crime(night + 1)]))
        project.publish()
        container.delete_blob(f"in/{night}.csv")
    assert changes(project.publish()) == (0, 0, 0, 2)


def test_a_new_column_leaves_the_kept_rows_whole(project):
    project.settings["crime_source"] = "in"
    first, _ = project.write("in/1.csv", crimes(2)), project.write("in/2.csv", crimes(1, 3))
    project.publish()
    first.unlink()
    project.sql(f'ALTER TABLE {project.name("CrimeWeatherMerged")} DROP COLUMN "Ward"')
    project.publish()
    assert [(row["ID"], row["Ward"]) for row in project.merged()] == [(1, None), (2, None), (3, 42)]
