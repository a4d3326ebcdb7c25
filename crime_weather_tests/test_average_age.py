"""The average age flow."""

import pytest

from crime_weather.lib.errors import DataError
from crime_weather.lib.warehouse.sql_server_query import check_changes
from crime_weather_tests.rows import crimes


@pytest.fixture
def db(any_database):
    # For the schema, and for a DuckDB file.
    any_database.publish(crimes(1))
    any_database.settings["users_table"] = users = any_database.name("Users")
    any_database.sql(f"CREATE TABLE {users} (id int, age int)")
    any_database.sql(f"INSERT INTO {users} VALUES (1, 20), (2, 21), (3, NULL)")
    return any_database


def test_the_mean_ignores_nulls_and_keeps_its_fraction(db):
    account = db.run("average_age").accounts[0]
    assert db.table("AverageAge") == [{"AverageAge": 20.5}]
    assert (account.read, account.published, account.rejected) == (3, 2, 1)
    query = f"SELECT age + 1 AS Age FROM {db.name('Users')} WHERE id % 2 = 0 AND ':x' LIKE '%x';"
    db.run("average_age", users_query=query)
    assert db.table("AverageAge") == [{"AverageAge": 22}]


def test_the_mean_is_over_all_batches(db, monkeypatch):
    monkeypatch.setattr("crime_weather.lib.sources.query.ROWS_PER_FETCH", 2)
    db.sql(f"INSERT INTO {db.name('Users')} VALUES (4, NULL), (5, 31)")
    db.run("average_age", batch_bytes=40)
    assert db.table("AverageAge") == [{"AverageAge": 24}]
    assert db.issues("rule", "rows", table="AverageAgeIssues") == [("no_age", 2)]


def test_nothing_to_average_stops(db):
    db.run("average_age")
    users = db.name("Users")
    for settings, cause in [
        ({"users_query": f"SELECT age FROM {users} WHERE id = 9"}, "no rows"),
        ({"users_query": f"SELECT age FROM {users} WHERE id = 3"}, "no row has an Age"),
        ({"users_query": f"SELECT id FROM {users}"}, "no column Age"),
        ({"users_table": "dbo.Nobody"}, "no such table"),
    ]:
        assert cause in db.flow_stops("average_age", **settings)
    assert db.table("AverageAge") == [{"AverageAge": 20.5}]


def test_the_query_cannot_change_the_database(db):
    users = db.name("Users")
    for query in [
        f"DELETE FROM {users} RETURNING age",
        f"SELECT 1 AS Age; COMMIT; DELETE FROM {users}; COMMIT; SELECT 1 AS Age",
        f"WITH gone AS (DELETE FROM {users} RETURNING age) SELECT age FROM gone",
        f"COPY {users} TO '{db.folder / 'copied.csv'}'",
    ]:
        assert db.flow_stops("average_age", users_query=query)
    assert len(db.table("Users")) == 3
    assert not (db.folder / "copied.csv").exists()


@pytest.mark.parametrize(
    "query",
    [
        "SELECT 1 COMMIT DROP TABLE t",
        "SELECT 1eEXEC('x')",
        "SELECT Age INTO other FROM t",
        "SELECT NEXT VALUE FOR s AS Age",
        "SELECT 1 /* /* */ ' */ DELETE t --'",
        "sp_rename 'a', 'b'",
    ],
)
def test_t_sql_that_could_write_is_refused(query):
    with pytest.raises(DataError, match="may only read"):
        check_changes(query)


def test_t_sql_that_only_mentions_writing_runs(project, stub):
    query = "/* update */ SELECT 3 AS [delete], 30 AS Age WHERE 'it''s a drop' <> '' -- exec"
    assert project.run("average_age", users_query=query).facts["average age"] == 30


def test_a_users_table_in_the_default_database_beats_the_sample(project):
    project.run("average_age")
    project.sql("CREATE TABLE dbo.Users AS SELECT 33 AS Age")
    project.run("average_age")
    assert project.table("AverageAge") == [{"AverageAge": 33}]


def test_impossible_ages_are_not_averaged(project):
    project.publish(crimes(1))
    query = "SELECT * FROM (VALUES (0), (40), (-1), (1985)) AS users (Age)"
    assert project.run("average_age", users_query=query).facts["average age"] == 20
    listed = project.issues("value", "rule", table="AverageAgeIssues")
    assert {("-1", "outside_0_to_122"), ("1985", "outside_0_to_122")} < set(listed)
