"""The real pymssql against the stand-in: what is sent, in which order, and what faults do."""

import re

import pytest
import sqlalchemy as sa
import trustme

from crime_weather.lib.settings import Settings
from crime_weather.lib.warehouse.sql_server_login import login_options
from crime_weather_tests.rows import crime, crimes
from crime_weather_tests.servers import script_dom, sql_server_stub, unavailable
from crime_weather_tests.servers.sql_server_stub import HANG_UP, LOSE_A_ROW


def test_real_tables_change_only_after_the_rows_are_staged_and_counted(project, stub):
    project.publish(crimes(2))
    created = next(r for r in stub.requests if "CREATE TABLE dbo.[CrimeWeatherMerged]" in r)
    for column in (
        "[IUCR] NVARCHAR(4)",
        "[Date] DATE NOT NULL",
        "TIME(0)",
        "[Updated On] DATETIME2(0)",
    ):
        assert column in created
    assert "(max)" not in created

    start = len(stub.requests)
    project.publish(crimes(3))
    landmarks = r"sp_getapplock|-- bulk|count\(\*\) AS count_1\s+FROM \[?#"
    landmarks += "|DELETE|INSERT INTO|COMMIT TRAN|DROP|TRUNC"
    found = (re.search(landmarks, request) for request in stub.requests[start:])
    order = " ".join(match[0][:6] for match in found if match)
    assert re.fullmatch(r"sp_get( -- bul count\()+( DELETE| INSERT)+ COMMIT", order), order


def test_microsofts_parser_accepts_what_is_sent(project, stub):
    if not script_dom.is_installed():
        unavailable("pwsh and CW_TEST_SCRIPTDOM are needed; .ci/run shows how to get them")
    project.publish([crime(1), crime(2, Ward="0")])
    (error,) = script_dom.syntax_errors([*stub.requests, "SELECT * FROM t LIMIT 1"])
    assert error.endswith("LIMIT 1")


def test_long_text_is_caught_with_its_row(project, stub):
    project.publish([crime(1, Block="é" * 200)])
    message = project.stops([crime(1), crime(2, Block="\N{GRINNING FACE}" * 101)])
    assert message.startswith("crime.csv, row 2: Block has 202 characters")
    assert len(project.merged()) == 1


@pytest.mark.parametrize(
    ("request_pattern", "fault", "times"),
    [
        ("-- login", 40613, 5),
        ("-- bulk", 40501, 1),
        ("-- bulk", HANG_UP, 1),
        ("DELETE", 1205, 2),
        ("SET ARITHABORT", HANG_UP, 1),
        ("COMMIT TRAN", HANG_UP, 1),
    ],
)
def test_a_passing_fault_is_retried(project, stub, request_pattern, fault, times):
    stub.inject(request_pattern, fault, times)
    project.publish(crimes(3))
    assert stub.requests.count("-- login") > times
    assert (len(project.merged()), len(project.table("PipelineLoads"))) == (3, 1)


@pytest.mark.parametrize(
    ("request_pattern", "fault", "logins", "cause"),
    [
        ("-- login", 18456, 1, "It must be a SQL login"),
        ("-- login", 40615, 1, "firewall"),
        ("-- login", 4060, 3, "Check the database's name"),
        ("-- bulk", LOSE_A_ROW, 1, "Only 2 of the 3 rows"),
        (r"INSERT INTO dbo.\[PipelineLoads", 2627, 1, "2627 An injected fault"),
        ("DELETE", 229, 1, "needs the right"),
    ],
)
def test_a_lasting_fault_stops_and_changes_nothing(
    project, stub, request_pattern, fault, logins, cause
):
    project.publish(crimes(2))
    stub.inject(request_pattern, fault, logins)
    before = stub.requests.count("-- login")
    message = project.stops(crimes(3))
    assert cause in message
    assert sql_server_stub.PASSWORD not in message
    assert stub.requests.count("-- login") - before == logins
    assert len(project.merged()) == 2


def test_a_lock_that_is_not_granted_stops_the_run(project, stub):
    with sa.create_engine(stub.url, poolclass=sa.NullPool).connect() as other:
        other.exec_driver_sql("EXEC sp_getapplock @Resource = 'crime-weather', @LockTimeout = 0")
        assert "Another run is publishing" in project.stops(crimes(1), lock_wait_seconds=0.05)


@pytest.mark.parametrize(
    ("certified_name", "trusted", "option", "connects"),
    [
        ("localhost", True, "", True),
        ("localhost", False, "", False),
        ("another.example", True, "", False),
        (None, True, "", False),
        ("another.example", False, "&trust_server_certificate=yes", True),
    ],
)
def test_required_encryption_verifies_the_certificate(
    project, certified_name, trusted, option, connects
):
    authority = trustme.CA()
    if certified_name:
        project.write(
            "stub/server.pem",
            authority.issue_cert(certified_name).private_key_and_cert_chain_pem.bytes(),
        )
    with sql_server_stub.running(project.folder / "stub") as stub:
        settings = {
            "database_url": stub.url.replace("127.0.0.1", "localhost")
            + f"?encryption=require{option}",
            "database_ca_file": project.write("ca.pem", authority.cert_pem.bytes())
            if trusted
            else None,
        }
        if connects:
            assert project.publish(crimes(1), **settings).rows_written == 1
        else:
            assert "CW_DATABASE_CA_FILE" in project.stops(crimes(1), **settings)
            assert "-- login" not in stub.requests


def test_any_host_but_this_machine_requires_encryption():
    url, freetds = login_options(
        sa.make_url("mssql://me:x@lab.database.windows.net/db"), Settings()
    )
    assert (url.username, url.query["encryption"]) == ("me@lab", "require")
    assert freetds["ca file"].endswith("cacert.pem")
    assert login_options(sa.make_url("mssql://me:x@127.0.0.1/db"), Settings())[1] == {
        "encryption": "request"
    }
