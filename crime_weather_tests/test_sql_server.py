"""The real drivers against the stand-in: what is sent, in which order, and what faults do."""

import re
import sys
import time
from collections import Counter
from contextlib import contextmanager

import pytest
import sqlalchemy as sa
import trustme
from azure.core.credentials import AccessToken
from azure.identity import CredentialUnavailableError

from crime_weather.flows.customers.schema import ATTRIBUTES
from crime_weather.lib.settings import Settings
from crime_weather.lib.warehouse import sql_server, sql_server_microsoft
from crime_weather.lib.warehouse.connection import Database
from crime_weather_tests.rows import crime, crimes
from crime_weather_tests.servers import script_dom, sql_server_stub, unavailable
from crime_weather_tests.servers.sql_server_stub import HANG_UP, LOSE_A_ROW
from crime_weather_tests.test_customers import load, order


@pytest.fixture(params=["stub", "microsoft_stub"])
def either(request):
    return request.getfixturevalue(request.param)


@contextmanager
def encrypting(folder, authority, certified_name):
    folder.mkdir()
    if certified_name:
        certificate = authority.issue_cert(certified_name)
        certificate.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    with sql_server_stub.running(folder) as stub:
        stub.url = stub.url.replace("127.0.0.1", "localhost")
        yield stub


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


def test_no_table_of_a_load_is_left_a_heap(project, stub):
    project.publish(crimes(2))
    project.publish(crimes(3))
    sent = "\n".join(stub.requests)
    clustered = re.findall(r"CREATE CLUSTERED INDEX \S+ ON \[dbo\].\[(\w+)\] \(\[(\w+)", sent)
    assert sorted(table for table, _ in clustered) == sorted(
        re.findall(r"CREATE TABLE dbo.\[(\w+)", sent)
    )
    assert ("CrimeWeatherMerged", "Date") in clustered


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
        ("sp_getapplock", HANG_UP, 1),
        (r"INSERT INTO \S*PipelineLoads", HANG_UP, 1),
    ],
)
def test_a_passing_fault_is_retried(project, either, request_pattern, fault, times):
    either.inject(request_pattern, fault, times)
    project.publish(crimes(3))
    assert not either.faults_due
    assert (len(project.merged()), len(project.table("PipelineLoads"))) == (3, 1)


@pytest.mark.parametrize(
    ("request_pattern", "fault", "logins", "cause"),
    [
        ("-- login", 18456, 1, "It must be a SQL login"),
        ("-- login", 40615, 1, "firewall"),
        ("-- login", 4060, 3, "Check the database's name"),
        ("-- bulk", LOSE_A_ROW, 1, "rows for dbo.CrimeWeatherMerged arrived"),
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


@pytest.mark.parametrize("request_pattern", ["SET ARITHABORT", "COMMIT TRAN"])
def test_pymssql_is_retried_after_its_own_statements_too(project, stub, request_pattern):
    stub.inject(request_pattern, HANG_UP)
    project.publish(crimes(3))
    assert (len(project.merged()), len(project.table("PipelineLoads"))) == (3, 1)
    assert not stub.faults_due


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
    with encrypting(project.folder / "stub", authority, certified_name) as stub:
        settings = {
            "database_url": f"{stub.url}?encryption=require{option}",
            "database_ca_file": project.write("C# files/ca.pem", authority.cert_pem.bytes())
            if trusted
            else None,
        }
        if connects:
            assert project.publish(crimes(1), **settings).rows_written == 1
        else:
            assert "CW_DATABASE_CA_FILE" in project.stops(crimes(1), **settings)
            assert "-- login" not in stub.requests


def test_any_host_but_this_machine_requires_encryption():
    def backend(url):
        return Database(Settings(database_url=url)).backend

    azure = backend("mssql://me:x@lab.database.windows.net/db")
    assert (azure.login_url.username, azure.encryption, azure.verifies) == (
        "me@lab",
        "require",
        True,
    )
    assert backend("mssql+mssqlpython://lab.database.windows.net/db").verifies
    assert backend("mssql://me:x@127.0.0.1/db").encryption == "request"


@pytest.mark.skipif(sys.platform != "linux", reason="It adds to the machine's authorities")
def test_after_azures_redirect_only_microsofts_driver_verifies_the_worker(project, monkeypatch):
    authority = trustme.CA()
    trusted = project.write("ca.pem", authority.cert_pem.bytes())
    monkeypatch.setattr(sql_server, "AZURE", "localhost")
    with (
        encrypting(project.folder / "gateway", authority, "localhost") as gateway,
        encrypting(project.folder / "worker", authority, "127.0.1") as worker,
    ):
        # A second name for this machine that needs no name server.
        gateway.redirect("127.0.1", worker.port)
        url = f"{gateway.url}?encryption=require"
        message = project.stops(crimes(1), database_url=url, database_ca_file=trusted)
        assert "mssql+mssqlpython://" in message
        assert "Proxy" in message
        assert "CW_DATABASE_CA_FILE" not in message
        assert not worker.requests

        monkeypatch.setenv("SSL_CERT_FILE", str(trusted))
        project.publish(database_url=url.replace("pymssql", "mssqlpython"))
        assert "-- bulk rows" in worker.requests


def test_a_named_instance_is_found_through_the_browser(project, stub):
    with sql_server_stub.browser("SQLEXPRESS", stub.port):
        project.publish(crimes(1), database_url=stub.url.replace(f":{stub.port}", "\\SQLEXPRESS"))
    assert len(project.merged()) == 1


def test_a_wrong_database_is_not_blamed_on_the_password(project, either):
    message = project.stops(crimes(1), database_url=either.url.replace("warehouse", "typo"))
    assert "Cannot open database" in message or "mssqlpython" in either.url
    assert "Check the database's name" in message
    message = project.stops(database_url=either.url.replace("secret", "mistake"))
    assert "password in CW_DATABASE_URL" in message


@pytest.mark.parametrize("query", ["@@version", "system_views", "isolation_level", "max support"])
def test_a_connection_dropped_during_the_first_queries_is_retried(project, either, query):
    either.inject(query, HANG_UP)
    warehouse = Database(Settings(database_url=either.url, retry_wait_seconds=0))
    assert warehouse.transact(lambda connection: connection.scalar(sa.select(7))) == 7
    assert either.requests.count("-- login") == 2


def test_a_users_table_in_another_case_and_with_long_text_is_adopted(project, stub):
    project.sql(
        "CREATE TABLE dbo.dimCustomer (CustomerKey int, SourceID nvarchar(20), "
        + "".join(f"[{name}] varchar(8000), " for name in ATTRIBUTES if name != "City")
        + "City ntext, ValidFrom datetime2, ValidTo datetime2, IsValid bit, "
        "CreatedDate datetime2, ModifiedDate datetime2)"
    )
    project.settings["orders_source"] = project.folder / "orders.csv"
    load(project, order(1, 1, City="x" * 5000))
    assert project.sql("SELECT City FROM dbo.dimCustomer") == [{"City": "x" * 5000}]


def staging_tables(project):
    names = project.sql("SELECT TABLE_NAME AS name FROM INFORMATION_SCHEMA.TABLES")
    return [row["name"] for row in names if "incoming" in row["name"]]


def test_microsofts_driver_sends_in_several_calls_and_one_fault_undoes_all(
    project, microsoft_stub, monkeypatch
):
    monkeypatch.setattr(sql_server_microsoft, "ROWS_PER_CALL", 10)
    project.publish(crimes(40), batch_bytes=2500)
    calls = Counter(re.findall(r"(?i)INSERT BULK (\S+)", "\n".join(microsoft_stub.requests)))
    assert max(calls.values()) > 2
    assert [row["ID"] for row in project.merged()] == list(range(1, 41))

    microsoft_stub.inject(r"(?i)INSERT BULK .*Weather_Description", 229)
    assert "An injected fault" in project.stops(crimes(80), batch_bytes=2500)
    assert len(project.merged()) == 40


def test_staging_tables_are_dropped_after_a_load_and_swept_after_a_kill(project, microsoft_stub):
    for name in (f"Pipeline_incoming_{'0' * 32}", "Pipeline_incoming_orders"):
        project.sql(f"CREATE TABLE dbo.{name} (a int)")
    project.publish(crimes(2))
    assert staging_tables(project) == ["Pipeline_incoming_orders"]
    microsoft_stub.inject("DELETE", 229)
    assert "needs the right" in project.stops(crimes(3))
    assert (staging_tables(project), len(project.merged())) == (["Pipeline_incoming_orders"], 2)


class MadeUpCredential:
    token = sql_server_stub.TOKEN

    def get_token(self, scope):
        assert scope == "https://database.windows.net/.default"
        if not self.token:
            raise CredentialUnavailableError("No identity is set up.")
        return AccessToken(self.token, int(time.time()) + 3600)


@pytest.fixture
def on_entra(project, monkeypatch):
    monkeypatch.setattr(sql_server_microsoft, "DefaultAzureCredential", MadeUpCredential)
    with encrypting(project.folder / "stub", trustme.CA(), "localhost") as stub:
        project.settings["database_url"] = f"mssql+mssqlpython://localhost:{stub.port}/warehouse"
        yield stub


def test_the_token_reaches_the_login_and_the_bulk_copy(project, on_entra):
    assert project.publish(crimes(2)).rows_written == 2
    requests, token = on_entra.requests, f"-- token {sql_server_stub.TOKEN}"
    assert requests.count(token) == requests.count("-- login")
    bulk_copys_login = next(n for n, r in enumerate(requests) if "sp_tablecollations" in r) - 1
    assert requests[1] == requests[bulk_copys_login] == token


@pytest.mark.parametrize(
    ("token", "remedy"), [(None, "az login"), ("a-strangers-token", "FROM EXTERNAL PROVIDER")]
)
def test_a_missing_or_refused_token_has_its_remedy(project, on_entra, monkeypatch, token, remedy):
    monkeypatch.setattr(MadeUpCredential, "token", token)
    message = project.stops(crimes(1))
    assert remedy in message
    assert "strangers" not in message


def test_microsofts_driver_verifies_against_the_machines_authorities(project):
    authority = trustme.CA()
    with encrypting(project.folder / "stub", authority, "localhost") as stub:
        url = stub.url.replace("pymssql", "mssqlpython") + "?encryption=require"
        assert "this machine trusts" in project.stops(crimes(1), database_url=url)
        named = project.write("ca.pem", authority.cert_pem.bytes())
        assert "cannot read CW_DATABASE_CA" in project.stops(
            database_url=url, database_ca_file=named
        )
        assert not stub.requests
        project.publish(database_url=f"{url}&trust_server_certificate=yes")
