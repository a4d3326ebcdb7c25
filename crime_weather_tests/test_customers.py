"""The customers flow."""

import random
from datetime import date, datetime

import pytest

from crime_weather.all_definitions import defs
from crime_weather.flows.customers import comparison
from crime_weather.lib.definitions import launchpad_in
from crime_weather.lib.preview import computed
from crime_weather_tests.rows import as_csv, order

OPEN = datetime(9999, 12, 31)


@pytest.fixture(autouse=True)
def _source(project, monkeypatch):
    monkeypatch.setattr(comparison, "CUSTOMERS_AT_A_TIME", 2)
    project.settings["orders_source"] = project.folder / "orders.csv"


def load(project, *orders, **settings):
    project.write("orders.csv", list(orders))
    return project.run("dim_customer", **settings)


def history(project, *columns):
    columns = columns or ("CustomerKey", "SourceID", "City", "IsValid")
    return [tuple(row[name] for name in columns) for row in project.table("DimCustomer")]


def their_table(project, key="int", city="varchar(12)", quote='"'):
    """A user's own table, with other types than ours and a column more."""
    schema = project.settings.get("schema", "dbo")
    (project.folder / "data").mkdir(exist_ok=True)
    if not project.sql(
        f"SELECT 1 AS n FROM INFORMATION_SCHEMA.SCHEMATA WHERE SCHEMA_NAME = '{schema}'"
    ):
        project.sql(f"CREATE SCHEMA {schema}")
    columns = (
        f'"CustomerKey" {key}, "SourceID" int, "FirstName" varchar(50), "LastName" char(10), '
        f'"DateOfBirth" date, "HomeAddressLine1" varchar(50), "City" {city}, "PostCode" int, '
        '"ValidFrom" date, "ValidTo" date, "IsValid" smallint, "CreatedDate" date, '
        '"ModifiedDate" date, "Segment" varchar(9)'
    )
    row = (
        "(40, 1, 'First', 'Last', '1980-02-03', '1 Made-up Road', 'Northtown', 2134, '2020-01-01', "
        "'9999-12-31', 1, '2020-01-01', '2020-01-01', 'Gold')"
    )
    name = project.name("DimCustomer")
    for statement in (f"CREATE TABLE {name} ({columns})", f"INSERT INTO {name} VALUES {row}"):
        project.sql(statement.replace('"', quote))


def test_a_change_closes_the_row_and_opens_another(any_driver):
    db = any_driver
    outcome = load(db, order(9, 1), order(3, 1, City="Old"), order(4, 2), order(5, 3))
    assert (
        str(outcome.accounts[0]) == "4 read = 3 customers + 0 rejected + 1 superseded + 0 unmatched"
    )
    first = db.table("DimCustomer")
    assert (first[0]["PostCode"], first[0]["DateOfBirth"]) == ("02134", date(1980, 2, 3))
    assert db.run("dim_customer").rows_written == 0
    assert db.table("DimCustomer") == first

    load(db, order(10, 1, City="Zürich 北"), order(11, 2, City=""), order(12, 4))
    assert history(db) == [
        (1, "1", "Northtown", False), (2, "2", "Northtown", False), (3, "3", "Northtown", True),
        (4, "1", "Zürich 北", True), (5, "2", None, True), (6, "4", "Northtown", True),
    ]  # fmt: skip
    rows = db.table("DimCustomer")
    assert rows[0]["ValidTo"] == rows[0]["ModifiedDate"] == rows[3]["ValidFrom"] < OPEN
    assert (rows[2], rows[3]["ValidTo"]) == (first[2], OPEN)
    load(db, order(9, 1), order(11, 2, City=""))
    assert db.table("DimCustomer") == rows


@pytest.mark.parametrize("seed", range(3))
def test_any_sequence_of_files_ends_at_each_customers_highest_line(project, seed):
    chance = random.Random(seed)
    lines = [order(n, chance.randrange(8), City=chance.choice("AB")) for n in range(60)]
    seen, expected = {}, []
    for _ in range(6):
        orders = chance.sample(lines, 9)
        load(project, *orders, batch_bytes=300)
        latest = {o["CustomerID"]: o for o in sorted(orders, key=lines.index)}
        for customer, line in latest.items():
            before = seen.get(customer)
            if not before or lines.index(line) > lines.index(before):
                seen[customer] = line
                expected += [(customer, line["City"])] * (
                    not before or before["City"] != line["City"]
                )
    rows = history(project, "SourceID", "City", "IsValid")
    assert sorted(row[:2] for row in rows) == sorted(expected)
    assert sorted(row[:2] for row in rows if row[2]) == sorted(
        (c, o["City"]) for c, o in seen.items()
    )


def test_of_equal_lines_the_later_counts_and_a_file_has_one_entry_for_the_others(project):
    load(project, *(order(5 - n // 10, n % 2, City=f"C{n}") for n in range(30)), batch_bytes=300)
    assert history(project, "SourceID", "City") == [("0", "C8"), ("1", "C9")]
    assert project.issues("rule", "rows", table="CustomerIssues") == [("not_the_latest_line", 28)]


def test_other_spellings_of_the_same_values_are_no_change(project):
    load(project, order(1, 7, DateOfBirth="1955-03-14", PostCode="60601"))
    load(project, order(2, "7.0", DateOfBirth="3/14/55", PostCode="60601.0", City=" Northtown "))
    assert history(project) == [(1, "7", "Northtown", True)]


def test_the_first_real_load_discards_the_sample_and_no_key_comes_back(project):
    project.run("dim_customer", orders_source=None)
    highest = history(project)[-1][0]
    load(project, order(1, "a"), order(2, "b"))
    assert history(project, "CustomerKey", "SourceID") == [(highest + 1, "a"), (highest + 2, "b")]
    assert "never replaces" in project.flow_stops("dim_customer", orders_source=None)
    project.sql("DELETE FROM dbo.DimCustomer WHERE SourceID = 'b'")
    load(project, order(3, "c"))
    assert history(project, "CustomerKey")[-1] == (highest + 3,)


def test_a_users_table_is_adopted_with_its_types(any_driver):
    their_table(any_driver)
    assert load(any_driver, order(5, 1), take_over=1).rows_written == 0
    load(any_driver, order(6, 1, City="Southport"), order(7, 2))
    load(any_driver, order(5, 1))
    assert history(any_driver, "CustomerKey", "SourceID", "IsValid", "Segment") == [
        (40, 1, 0, "Gold"), (41, 1, 1, None), (42, 2, 1, None),
    ]  # fmt: skip


def test_an_identity_column_gives_the_keys(on_postgres):
    their_table(on_postgres, key="int GENERATED BY DEFAULT AS IDENTITY (START 500)", quote="")
    on_postgres.sql("ALTER TABLE dbo.dimcustomer ALTER customerkey SET GENERATED ALWAYS")
    load(on_postgres, order(6, 1, City="Southport"))
    rows = on_postgres.sql("SELECT customerkey, isvalid FROM dbo.dimcustomer ORDER BY 1")
    assert [tuple(row.values()) for row in rows] == [(40, 0), (500, 1)]


@pytest.mark.parametrize(
    ("statement", "line", "cause"),
    [
        ("INSERT INTO {0} SELECT * FROM {0}", order(1, 2), "two current rows for customer '1'"),
        ('ALTER TABLE {0} DROP "City"', order(1, 2), "it has no City"),
        ("SELECT 1", order(1, "C2"), "orders.csv, row 1: SourceID is 'C2'"),
        ("SELECT 1", order(1, 2, City="x" * 13), "holds 12 characters"),
        (
            "CREATE FUNCTION garble() RETURNS trigger LANGUAGE plpgsql AS "
            """$$ BEGIN NEW."City" = '?'; RETURN NEW; END $$; """
            "CREATE TRIGGER t BEFORE INSERT ON {0} FOR EACH ROW EXECUTE FUNCTION garble()",
            order(1, 1, City="北"),
            "did not store customer '1' as given",
        ),
    ],
    ids=["two current", "no column", "not a number", "too long", "garbled"],
)
def test_what_a_users_table_cannot_take_stops_the_run(on_postgres, statement, line, cause):
    their_table(on_postgres)
    on_postgres.sql(statement.format(on_postgres.name("DimCustomer")))
    before = on_postgres.table("DimCustomer")
    on_postgres.write("orders.csv", [line])
    assert cause in on_postgres.flow_stops("dim_customer")
    assert on_postgres.table("DimCustomer") == before


def test_a_thousand_is_not_customer_one(project):
    load(project, order(1, 1), order(2, "1,000"), order(3, "1.0"))
    assert sorted(history(project, "SourceID")) == [("1",), ("1,000",)]


def test_a_closed_row_that_shares_a_key_is_left_alone(project):
    their_table(project)
    project.sql(
        """INSERT INTO dbo.DimCustomer SELECT * REPLACE (2 AS SourceID, 0 AS IsValid,
        DATE '2021-01-01' AS ValidTo) FROM dbo.DimCustomer"""
    )
    load(project, order(1, 1, City="Moved"))
    assert (2, date(2021, 1, 1)) in history(project, "SourceID", "ValidTo")


def test_stored_birthdays_that_read_two_ways_stop_the_run(project):
    their_table(project)
    project.sql("ALTER TABLE dbo.DimCustomer ALTER DateOfBirth TYPE text USING '03/02/1980'")
    project.write("orders.csv", [order(1, 1)])
    assert "holds DateOfBirth as text such as '03/02/1980'" in project.flow_stops("dim_customer")


def test_a_move_on_a_lower_line_is_listed_and_not_previewed_as_loaded(project):
    first = load(project, order(9, 1), order(8, 2), order(7, 3, LastName="Null", City="NULL"))
    assert history(project, "SourceID", "LastName", "City")[2] == ("3", "Null", None)
    moves = load(project, order(5, 1, City="Elsewhere"), order(10, 2, City="Southtown"))
    counts = [(o.facts["new customers"], o.facts["changed customers"]) for o in (first, moves)]
    assert (counts, moves.account.superseded) == ([(3, 0), (0, 1)], 1)
    listed = [(1, "CustomerID", "1", "later_line_loaded", "superseded")]
    assert project.issues(table="CustomerIssues") == listed
    with project.environment(), computed("dim_customer", launchpad_in(defs), False) as datasets:
        assert datasets[-1].to_arrow()["City"].to_pylist() == ["Southtown"]
    assert load(project, order(5, 1, City="Elsewhere")).rows_written == 0


def test_blank_attributes_close_no_row(project):
    load(project, *(order(n, n) for n in range(1, 201)))
    before = history(project)
    project.write("orders.csv", [order(200 + n, n, City="", PostCode="") for n in range(1, 201)])
    assert "200 of the 200 values of City" in project.flow_stops("dim_customer")
    assert history(project) == before


def test_a_last_value_that_is_cut_short_stops_but_a_whole_one_passes(project):
    load(project, order(1, 1, PostCode="60630"))
    text = as_csv([order(2, 1, PostCode="60630")])
    project.write("orders.csv", text[:-3])
    assert "PostCode from '60630' to '606'" in project.flow_stops("dim_customer")
    project.write("orders.csv", text.replace("60630\n", "60631"))
    project.run("dim_customer")
    assert history(project, "PostCode") == [("60630",), ("60631",)]


def test_one_stop_names_the_doubled_customers_of_all_slices(project):
    load(project, *(order(n, n) for n in range(1, 8)))
    copies = "SELECT * REPLACE (CustomerKey + 50 AS CustomerKey) FROM dbo.DimCustomer"
    project.sql(f"INSERT INTO dbo.DimCustomer {copies}")
    assert "'1', '2', '3', '4', '5' and 2 more" in project.flow_stops("dim_customer")
