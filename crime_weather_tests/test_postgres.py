"""What only a real server can show: readers, rights, locks and crashes."""

from uuid import uuid4

import pyarrow as pa
import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

import crime_weather as cw
from crime_weather.defs.merged.move import Move
from crime_weather.lib.schema import Traits
from crime_weather.lib.settings import Settings
from crime_weather.lib.warehouse.connection import Database
from crime_weather_tests.project import ALL_DEFINITIONS
from crime_weather_tests.rows import crimes
from crime_weather_tests.servers import postgres, wait_until
from crime_weather_tests.test_customers import load, order

MERGED = 'dbo."CrimeWeatherMerged"'


def test_readers_see_the_old_table_while_a_run_loads_and_after_it_is_killed(on_postgres):
    on_postgres.publish(crimes(2))
    on_postgres.write("crime.csv", crimes(5))
    # The load stalls on its last row, after the delete and the first rows.
    on_postgres.sql(
        "CREATE FUNCTION stall() RETURNS trigger AS $$ BEGIN PERFORM pg_sleep(2); RETURN NEW; "
        f"END $$ LANGUAGE plpgsql; CREATE TRIGGER stall BEFORE INSERT ON {MERGED} "
        'FOR EACH ROW WHEN (NEW."ID" = 5) EXECUTE FUNCTION stall()'
    )
    with on_postgres.start("run") as run:
        wait_until(
            lambda: on_postgres.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
        )
        assert len(on_postgres.merged()) == 2
        run.kill()
    assert len(on_postgres.merged()) == 2
    assert on_postgres.publish().rows_written == 3


def test_a_database_that_dies_in_mid_load_keeps_the_old_table(
    on_postgres, postgres_server, monkeypatch
):
    on_postgres.publish(crimes(2))
    batches, seen = Move._with_weather, []

    def dying_once(*given):
        for batch in batches(*given):
            yield batch
            if not seen:
                postgres_server.kill()
                postgres_server.start()
                seen.append(len(on_postgres.merged()))

    monkeypatch.setattr(Move, "_with_weather", dying_once)
    on_postgres.publish(crimes(50), batch_bytes=2000)
    assert (seen, len(on_postgres.merged())) == ([2], 50)


_VALUES = {
    cw.TEXT: st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")),
    cw.BOOLEAN: st.booleans(),
    cw.INTEGER: st.integers(-(2**31), 2**31 - 1),
    cw.BIGINT: st.integers(-(2**63), 2**63 - 1),
    cw.DOUBLE: st.floats(allow_nan=False),
    cw.DECIMAL: st.decimals("-99999999.99", "99999999.99", places=2),
    pa.decimal128(28, 9): st.decimals(-(10**18), 10**18, places=9),
    cw.DATE: st.dates(),
    cw.TIME: st.times(),
    cw.TIMESTAMP: st.datetimes(),
}


@given(st.lists(st.tuples(*(st.none() | each for each in _VALUES.values())), min_size=1))
def test_any_value_arrives_as_it_was_sent(postgres_server, rows):
    backend = Database(Settings(database_url=postgres_server.url)).backend
    columns = [pa.array([row[at] for row in rows], type) for at, type in enumerate(_VALUES)]
    sent = pa.table([*columns, columns[0].dictionary_encode()], names=list("abcdefghijk"))
    types = [backend.sql_type(Traits(type)) for type in (*_VALUES, cw.TEXT)]
    table = sa.Table("sent", sa.MetaData(), *map(sa.Column, sent.column_names, types))
    with backend.connect() as connection:
        staged = backend.stage(connection, table, iter([sent[:1], sent[1:]]), len(sent))
        assert connection.execute(staged.select()).all() == [(*row, row[0]) for row in rows]


def test_columns_that_were_retyped_by_hand_take_the_same_values(on_postgres):
    on_postgres.publish(crimes(1))
    # As wide as an integer, so the server would not notice that its bytes mean something else.
    on_postgres.sql(f'ALTER TABLE {MERGED} ALTER "Year" TYPE real')
    on_postgres.sql(
        f"CREATE TYPE \"Unit\" AS ENUM ('C', 'F'); ALTER TABLE {MERGED} "
        'ALTER temp_unit TYPE "Unit" USING temp_unit::"Unit", ALTER "Updated On" TYPE timestamptz'
    )
    on_postgres.publish(crimes(3))
    first, *others = ((r["Year"], r["temp_unit"], r["Updated On"]) for r in on_postgres.merged())
    assert (first[:2], others) == ((2022, "C"), [first] * 2)


def test_a_run_from_another_machine_waits_for_the_lock(on_postgres):
    with on_postgres.environment() as other:
        hold = Database(other.settings).transact
        message = hold(lambda _: on_postgres.stops(crimes(1), lock_wait_seconds=0.05))
    assert "lock timeout" in message


def test_grants_survive_and_check_names_a_missing_right(on_postgres):
    role = f"reader_{uuid4().hex}"
    on_postgres.publish(crimes(1))
    on_postgres.sql(
        f"CREATE ROLE {role} LOGIN PASSWORD 'reader'; GRANT USAGE ON SCHEMA dbo TO {role}; "
        f"GRANT SELECT ON {MERGED} TO {role}"
    )
    on_postgres.publish(crimes(2), full_reload=1)
    url = on_postgres.settings["database_url"]
    on_postgres.settings["database_url"] = url.replace(
        f"admin:{postgres.PASSWORD}", f"{role}:reader"
    )
    assert len(on_postgres.merged()) == 2
    code, output = on_postgres.command("check")
    assert code == 1
    assert "FAILED  bulk load" in output
    assert "needs the right to create tables" in output


def test_a_wrong_password_stops_at_once_and_is_not_shown(on_postgres):
    url = on_postgres.settings["database_url"].replace(postgres.PASSWORD, "wrong-secret")
    on_postgres.write("crime.csv", crimes(1))
    code, output = on_postgres.command("run", "--to", url)
    assert code == 1
    assert "Check the user and password" in output
    assert "Trying again" not in output
    history = b"".join(p.read_bytes() for p in on_postgres.folder.rglob("*") if p.is_file())
    assert b"wrong-secret" not in history + output.encode()


@pytest.mark.parametrize(
    ("address", "mode"),
    [
        ("db.example/x", "verify-full"),
        ("db.example/x?sslmode=require", "require"),
        ("localhost/x", None),
    ],
)
def test_another_host_must_prove_who_it_is(address, mode):
    url: sa.URL = Database(Settings(database_url=f"postgresql://u:p@{address}")).backend.url
    assert url.query.get("sslmode") == mode


def test_a_customers_table_may_keep_its_times_with_a_zone(on_postgres):
    on_postgres.settings["orders_source"] = "orders.csv"
    load(on_postgres, order(1, 1))
    on_postgres.sql('ALTER TABLE dbo."DimCustomer" ALTER "ValidFrom" TYPE timestamptz')
    load(on_postgres, order(2, 1, City="Southport"))
    with on_postgres.environment():
        rows = ALL_DEFINITIONS.load_asset_value("dim_customer", python_type=pa.Table)
    assert sorted(rows["City"].to_pylist()) == ["Northtown", "Southport"]
