"""Leaving Data Factory: compare with its table, take that over, and give it back."""

import re
from datetime import timedelta
from uuid import uuid4

import pytest
import sqlalchemy as sa

from crime_weather.defs.merged import compare
from crime_weather_tests.rows import DAY, crime, crimes, crimes_by_day, weather, weather_days

MERGED = "CrimeWeatherMerged"
# What the factory's derived columns convert. All else stays text, as it was in the files.
TYPES = {
    **dict.fromkeys(["Date", "datetime"], sa.Date),
    **dict.fromkeys(["Ward", "Community Area", "Year", "Day", "Month"], sa.Integer),
    **dict.fromkeys(["Latitude", "Longitude", "tempmax", "tempmin", "temp"], sa.Numeric(10, 2)),
}
DIRTY = [
    crime(1),
    crime(2, Date="07/20/2022 12:05:00 AM", IUCR="486", Primary_Type="CRIM SEXUAL ASSAULT"),
    crime(3, Date="07/20/2022 09:00:00 AM", Ward="0", Block=" 1 ELM "),
    crime(4, Latitude="36.62", Longitude="-91.69", Location="(36.62, -91.69)", Year="2021"),
    crime(5, Beat="1", Updated_On="07/21/2022 01:00:00 AM"),
    crime(5, Beat="2", Location_Description=""),
    crime(6, Primary_Type=""),
]


def as_the_factory_writes(row):
    month, day, year = map(int, row["Date"][:10].split("/"))
    occurred = DAY.replace(year, month, day)
    sky = weather(occurred)
    row = row | {"Date": occurred, "Day": day, "Month": month, "Time of Crime": row["Date"][11:19]}
    row |= sky | {"datetime": occurred, "Weather_Description": sky["description"]}
    for name in ("FBI Code", "X Coordinate", "Y Coordinate", "precip", "description"):
        del row[name]
    numbers = {name: float(row[name]) for name, kind in TYPES.items() if kind is not sa.Date}
    return {name: value or None for name, value in row.items()} | {
        name: int(number) if TYPES[name] is sa.Integer else round(number, 2)
        for name, number in numbers.items()
    }


def run_the_factory(project, rows, name=MERGED):
    rows, schema = list(map(as_the_factory_writes, rows)), project.settings.get("schema", "dbo")
    columns = (sa.Column(name, TYPES.get(name, sa.Unicode(100)), quote=True) for name in rows[0])
    table = sa.Table(name, sa.MetaData(), *columns, schema=schema, quote=True)
    (project.folder / "data").mkdir(exist_ok=True)
    if not project.sql(
        f"SELECT 1 AS n FROM INFORMATION_SCHEMA.SCHEMATA WHERE SCHEMA_NAME = '{schema}'"
    ):
        project.sql(f"CREATE SCHEMA {schema}")
    engine = sa.create_engine(project.settings["database_url"], poolclass=sa.NullPool)
    with engine.begin() as connection:
        connection.execute(sa.schema.CreateTable(table))
        connection.execute(table.insert().values(rows))


def differences(output):
    lines = output.partition("Example IDs\n")[2].partition("\n\n")[0].splitlines()
    return {tuple(re.split(r" {2,}", line)) for line in lines}


def kept_table(project):
    schema = project.settings.get("schema", "dbo")
    (found,) = project.sql(
        "SELECT TABLE_NAME AS name FROM INFORMATION_SCHEMA.TABLES "
        f"WHERE TABLE_NAME LIKE '{MERGED}_before%' AND TABLE_SCHEMA = '{schema}'"
    )
    return found["name"]


def test_compare_gives_each_difference_its_cause(any_driver, monkeypatch):
    project, theirs = any_driver, any_driver.name("Factory")
    monkeypatch.setattr(compare, "SLICE_ROWS", 3)
    run_the_factory(project, DIRTY, "Factory")
    project.publish(DIRTY)
    code, output = project.invoke("compare", theirs)
    documented = {
        ("(whole rows)", "1", "a repeated ID, of which the latest is kept here", "5"),
        ("(whole rows)", "1", "rejected here", "6"),
        ("Time of Crime", "4", "on a 12-hour clock there", "1, 2, 4"),
        ("IUCR", "1", "given one spelling here", "2"),
        ("Primary Type", "1", "given one spelling here", "2"),
        ("Block", "1", "spaces or a mark for null, tidied here", "3"),
        ("Ward", "1", "a bad value, null here", "3"),
        ("Year", "1", "computed from other columns here", "4"),
        *((name, "4", "rounded there", "1, 2, 3") for name in ("Latitude", "Longitude")),
        *((n, "1", "a bad value, null here", "4") for n in ("Latitude", "Longitude", "Location")),
    }
    assert (code, differences(output)) == (0, documented), output
    assert re.search(r"Types that change: ID \(.*Updated On \(", output)

    project.sql(
        f"""UPDATE {theirs} SET "Time of Crime" = '10:00:00', "District" = NULL, "temp" = 0 """
        """WHERE "ID" = '3'"""
    )
    project.sql(f"""UPDATE {theirs} SET "ID" = '7' WHERE "ID" = '1'""")
    code, output = project.invoke("compare", theirs)
    assert code == 1
    assert {line for line in differences(output) if "UNEXPLAINED" in line[2]} == {
        ("(whole rows)", "1", "UNEXPLAINED: only there", "7"),
        ("(whole rows)", "1", "UNEXPLAINED: only here", "1"),
        ("Time of Crime", "1", "UNEXPLAINED: another value", "3"),
        ("temp", "1", "UNEXPLAINED: another value", "3"),
        ("District", "1", "UNEXPLAINED: null there", "3"),
    }


def test_compare_says_what_it_lacks(project):
    run_the_factory(project, crimes(1))
    assert "CW_SCHEMA=trial" in project.invoke("compare", MERGED)[1]
    project.publish(crimes(1), schema="trial")
    project.sql("CREATE TABLE dbo.Other AS SELECT 1 AS n")
    for table, cause in {
        "Absent": "no table",
        "Other": "no column ID",
        f"trial.{MERGED}": "own",
    }.items():
        code, output = project.invoke("compare", table, schema="trial")
        assert (code, cause in output) == (1, True), output


def test_compare_take_over_and_undo_beside_a_view_an_index_and_a_grant(on_postgres):
    project, table, reader = on_postgres, on_postgres.name(MERGED), f"reader_{uuid4().hex}"
    run_the_factory(project, DIRTY)
    for statement in (
        f"CREATE ROLE {reader}",
        f"GRANT SELECT ON {table} TO {reader} WITH GRANT OPTION",
        f'GRANT UPDATE ("Ward") ON {table} TO PUBLIC',
        f'CREATE INDEX by_ward ON {table} ("Ward")',
        f'CREATE VIEW dbo.wards WITH (security_barrier) AS SELECT "Ward" FROM {table} '
        "WHERE \"Block\" LIKE '%'",
    ):
        project.sql(statement)

    def state(name):
        (row,) = project.sql(
            f"SELECT has_table_privilege('{reader}', oid, 'SELECT WITH GRANT OPTION') AND "
            f"has_column_privilege('{reader}', oid, 'Ward', 'UPDATE') AS granted, "
            "oid = (SELECT indrelid FROM pg_index WHERE indexrelid = 'dbo.by_ward'::regclass) "
            f"AS indexed FROM pg_class WHERE relname = '{name}' "
            "AND relnamespace = 'dbo'::regnamespace"
        )
        return row["granted"], row["indexed"], len(project.table(name))

    before = project.merged()
    project.publish(DIRTY, schema="trial")
    assert project.invoke("compare", f"dbo.{MERGED}", schema="trial")[0] == 0

    project.report(take_over=1)
    assert (state(MERGED), state(kept_table(project))) == ((True, False, 5), (True, True, 7))
    assert len(project.table("wards")) == 5
    assert project.sql("SELECT reloptions FROM pg_class WHERE relname = 'wards'") == [
        {"reloptions": ["security_barrier=true"]}
    ]
    assert project.invoke("compare", kept_table(project))[0] == 0

    project.report()
    assert project.invoke("undo")[0] == 0
    assert (project.merged(), state(MERGED)) == (before, (True, True, 7))
    assert (len(project.table("wards")), project.table("CrimeWeatherDaily")) == (7, [])
    assert "CW_TAKE_OVER" in project.stops()


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("CREATE VIEW dbo.everything AS SELECT * FROM {}", "view dbo.everything"),
        ("CREATE MATERIALIZED VIEW dbo.stored AS SELECT 1 FROM {}", "view dbo.stored"),
        ("ALTER TABLE {} ENABLE ROW LEVEL SECURITY", "row-level security"),
    ],
)
def test_what_cannot_move_to_the_new_table_is_named(on_postgres, statement, named):
    run_the_factory(on_postgres, crimes(2))
    on_postgres.sql(statement.format(on_postgres.name(MERGED)))
    before = on_postgres.merged()
    assert named in on_postgres.stops(crimes(2), take_over=1)
    assert on_postgres.merged() == before


def test_a_view_follows_a_take_over_and_its_undo(any_driver):
    project = any_driver
    run_the_factory(project, crimes(3))
    table, before = project.name(MERGED), project.merged()
    project.sql(f'CREATE INDEX by_ward ON {table} ("Ward")')
    project.sql(f'CREATE VIEW {project.name("Wards")} AS SELECT "Ward" FROM {table}')
    project.publish(crimes(2, Ward="7"), take_over=1)
    assert project.table("Wards") == [{"Ward": 7}] * 2
    assert project.table(kept_table(project)) == before
    assert project.invoke("undo")[0] == 0
    assert (project.merged(), project.table("Wards")) == (before, [{"Ward": 42}] * 3)


def test_sql_server_gets_the_old_tables_grants_and_denials(project, stub):
    run_the_factory(project, crimes(1))
    grants = [
        f"GRANT SELECT ON [dbo].[{MERGED}] TO [Power BI] WITH GRANT OPTION",
        f"DENY SELECT ON [dbo].[{MERGED}] ([Block]) TO [public]",
    ]
    for grant in grants:
        project.sql(grant)
    project.publish(crimes(1), take_over=1)
    assert [text for text in stub.requests if re.match("GRANT|DENY", text)] == grants * 2


@pytest.mark.parametrize(
    ("rows", "days", "loss"),
    [
        (crimes(60, 100), weather_days(), "lose 60 of its 60 rows"),
        (crimes_by_day(10, 6)[:-18], weather_days(), None),
        ([row | {"Ward": ""} for row in crimes_by_day(10, 6)], weather_days(), "values of Ward"),
        (crimes_by_day(10, 6), weather_days(conditions=""), "values of conditions"),
        (crimes_by_day(10, 6), weather_days(unit="F"), "temperature unit"),
        (
            [row | {"Updated On": f"{DAY - timedelta(1)}"} for row in crimes_by_day(10, 6)],
            weather_days(),
            "older Updated On",
        ),
    ],
    ids=["other IDs", "a small loss", "blank crimes", "blank weather", "unit", "older"],
)
def test_a_take_over_is_guarded_like_any_load(project, rows, days, loss):
    run_the_factory(project, crimes_by_day(10, 6))
    before = project.merged()
    if loss:
        assert loss in project.stops(rows, days, take_over=1)
        assert project.merged() == before
    project.publish(rows, days, take_over=1, allow_shrink=bool(loss))
    assert len(project.merged()) == len(rows)


def test_after_a_further_load_undo_goes_back_only_one(project):
    run_the_factory(project, crimes(1))
    project.publish(crimes(2), take_over=1)
    project.publish(crimes(3))
    assert project.invoke("undo")[0] == 0
    assert [row["ID"] for row in project.merged()] == [1, 2]
    assert "nothing to undo" in project.invoke("undo")[1]
