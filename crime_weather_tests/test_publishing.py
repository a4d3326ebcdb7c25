"""The publish protocol, on every database."""

import random
from datetime import timedelta

import pytest

from crime_weather.defs.merged.move import Move
from crime_weather.shipped_files import SAMPLE
from crime_weather_tests import reference
from crime_weather_tests.project import in_order
from crime_weather_tests.rows import DAY, crime, crimes, crimes_by_day, weather_days

MERGED = "CrimeWeatherMerged"


@pytest.fixture
def db(any_driver):
    return any_driver


def expected_rows(project):
    return in_order(
        reference.expected(project.folder / "crime.csv", project.folder / "weather.csv")[0]
    )


def test_every_cell_arrives(db):
    awkward = 'O\'Hare "é" 北 \N{GRINNING FACE} 100% \\N \\. :x\n--'
    sample = (SAMPLE / "CrimeData.csv").read_text()
    db.write("weather.csv", (SAMPLE / "WeatherData.csv").read_text())
    quoted = '"' + awkward.replace('"', '""') + '"'
    db.publish(sample.replace("RESIDENCE", quoted, 5), batch_bytes=300_000)
    assert db.merged() == expected_rows(db)
    assert awkward in {row["Location Description"] for row in db.merged()}
    (load,) = db.table("PipelineLoads")
    assert load["rows_read"] == load["rows_published"] + sum(
        rows for action, rows in db.issues("action", "rows") if action != "nulled"
    )
    assert (load["table_name"].split(".")[1], load["format_version"]) == (MERGED, 2)
    assert "crime.csv" in load["sources"]


def test_only_changed_rows_are_written(db):
    rows, days = crimes_by_day(days=10, each=3), weather_days()

    def written(**settings):
        count = db.publish(rows, days, **settings).rows_written
        assert db.merged() == expected_rows(db)
        return count

    assert [written(), written(batch_bytes=500)] == [30, 0]
    rows.reverse()
    days[2]["precip"] = "9"
    assert written() == 0
    rows[0]["Ward"] = "1"
    assert written() == 1
    days[2]["temp"] = "21"
    assert written() == 3
    db.sql(f'DELETE FROM {db.name(MERGED)} WHERE "ID" = 1')
    assert [written(), written(full_reload=1)] == [3, 30]


def test_after_any_changes_the_table_equals_a_full_load(db):
    chance, rows = random.Random(4), {row["ID"]: row for row in crimes_by_day(days=12, each=4)}
    for step in range(8):
        for number in chance.sample(range(1, 70), 6):
            day, ward = DAY + timedelta(chance.randrange(14)), chance.choice(["1", "2", "99"])
            rows[str(number)] = crime(number, day, Ward=ward)
        for number in chance.sample(list(rows), 4):
            del rows[number]
        db.publish(list(rows.values()), allow_shrink=1)
        assert db.merged() == expected_rows(db), step
        assert len(db.issues()) >= sum(row["Ward"] == "99" for row in rows.values())
        db.sql(f'DELETE FROM {db.name(MERGED)} WHERE "ID" = {chance.choice(list(rows))}')


def test_a_fault_late_in_the_load_undoes_all_of_it(db, monkeypatch):
    db.publish([crime(1), crime(2, Ward="99")])
    before = db.merged(), db.issues()
    batches = Move._with_weather
    monkeypatch.setattr(Move, "_with_weather", lambda *given: (b[1:] for b in batches(*given)))
    assert "rows" in db.stops(crimes(5))
    assert (db.merged(), db.issues()) == before
    assert len(db.table("PipelineLoads")) == 1


def test_indexes_and_views_survive(db):
    db.publish(crimes(2))
    db.sql(f'CREATE UNIQUE INDEX by_id ON {db.name(MERGED)} ("ID")')
    db.sql(f'CREATE VIEW {db.name("Wards")} AS SELECT "Ward" FROM {db.name(MERGED)}')
    db.publish(crimes(3, Ward="7"), full_reload=1)
    assert db.table("Wards") == [{"Ward": 7}] * 3
    with pytest.raises(Exception, match=r"(?i)duplicate"):
        db.sql(f"INSERT INTO {db.name(MERGED)} SELECT * FROM {db.name(MERGED)}")


def test_postgres_gets_each_index_once_and_none_that_the_user_has_made(on_postgres):
    def indexes():
        found = on_postgres.sql(f"SELECT indexdef FROM pg_indexes WHERE tablename = '{MERGED}'")
        return sorted(row["indexdef"].partition("btree ")[2] for row in found)

    on_postgres.publish(crimes(1))
    assert indexes() == ['("Date")', '("ID")']
    for column in ("Date", "ID"):
        on_postgres.sql(f'DROP INDEX dbo."{MERGED}_{column}_idx"')
    on_postgres.sql(f'CREATE INDEX ON {on_postgres.name(MERGED)} ("Date", "Ward")')
    on_postgres.publish(crimes(2))
    assert indexes() == ['("Date", "Ward")', '("ID")']


def test_a_column_that_the_table_lacks_is_added_and_filled(db):
    db.publish(crimes(2))
    db.sql(f'ALTER TABLE {db.name(MERGED)} DROP COLUMN "Block"')
    db.publish()
    assert db.merged() == expected_rows(db)


def test_somebody_elses_table_is_left_alone_or_kept_as_a_copy(db):
    db.publish(crimes(1))
    # As Data Factory's sink does on each of its runs.
    db.sql(f"DROP TABLE {db.name(MERGED)}")
    db.sql(f'CREATE TABLE {db.name(MERGED)} ("ID" int)')
    db.sql(f"INSERT INTO {db.name(MERGED)} VALUES (42)")
    message = db.stops()
    assert all(word in message for word in (MERGED, "CW_SCHEMA", "CW_TAKE_OVER"))
    assert db.merged() == [{"ID": 42}]

    db.publish(take_over=1)
    assert db.merged() == expected_rows(db)
    (copy,) = db.sql(
        "SELECT TABLE_NAME AS name FROM INFORMATION_SCHEMA.TABLES "
        f"WHERE TABLE_NAME LIKE '{MERGED}_before%' AND TABLE_SCHEMA = '{db.name('').split('.')[0]}'"
    )
    assert db.table(copy["name"]) == [{"ID": 42}]


def test_another_schema_runs_beside_the_first(on_postgres):
    on_postgres.publish(crimes(1))
    on_postgres.publish(crimes(2), schema="Trial run")
    assert len(on_postgres.merged()) == 1
    assert len(on_postgres.sql(f'SELECT * FROM "Trial run"."{MERGED}"')) == 2


def test_a_newer_format_is_not_touched(db):
    db.publish(crimes(1))
    db.sql(f"UPDATE {db.name('PipelineLoads')} SET format_version = 99")
    assert "newer release" in db.stops()


def test_check_passes_and_leaves_nothing(db):
    db.write("crime.csv", crimes(1, without=["Ward"]))
    code, output = db.command("check")
    assert code == 0, output
    assert [line.split(":")[0] for line in output.splitlines()] == [
        f"ok      {name}"
        for name in (
            "crime source",
            "weather source",
            "database",
            "bulk load",
            "rollback",
            "rights",
        )
    ]
    assert "all columns but Ward" in output
    schema = db.settings.get("schema", "dbo")
    assert (
        db.sql(f"SELECT 1 AS n FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA = '{schema}'")
        == []
    )
