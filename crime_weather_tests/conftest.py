import gc
import os
from pathlib import Path
from uuid import uuid4

import pytest
import sqlalchemy as sa
from azure.storage.blob import BlobServiceClient
from hypothesis import HealthCheck, settings

from crime_weather_tests.project import Project
from crime_weather_tests.servers import (
    azurite,
    postgres,
    script_dom,
    sql_server_stub,
    unavailable,
    web,
)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_REAL_FILES = os.environ.get("CW_REAL_FILES") and Path(os.environ["CW_REAL_FILES"]).absolute()
_REAL_SQL_SERVER = os.environ.get("CW_TEST_MSSQL_URL")


def pytest_collection_finish():
    # Searching the imported libraries for garbage would take a good part of each test's time.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def _own_folder_and_no_settings(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("CW_", "DAGSTER_", "AZURE_", "PG", "FREETDS")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("DAGSTER_DISABLE_TELEMETRY", "1")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def real():
    if not _REAL_FILES:
        pytest.skip("CW_REAL_FILES does not name the folder of real files")
    return _REAL_FILES


@pytest.fixture(scope="session")
def postgres_server():
    if not postgres.find_binaries():
        unavailable("PostgreSQL's initdb is not installed")
    with postgres.PostgresServer() as server:
        yield server


@pytest.fixture
def on_postgres(project, postgres_server):
    project.settings["database_url"] = postgres_server.new_database()
    return project


@pytest.fixture(scope="session")
def sent_to_sql_server():
    """Collects every batch that any test sends, and has Microsoft's parser read them at the end."""
    batches = set()
    yield batches
    if script_dom.is_installed():
        assert script_dom.syntax_errors(batches) == []


@pytest.fixture
def stub(project, sent_to_sql_server):
    with sql_server_stub.running(project.folder / "stub") as server:
        project.settings["database_url"] = server.url
        yield server
        sent_to_sql_server.update(server.requests)


@pytest.fixture
def microsoft_stub(project, stub):
    """The stand-in, reached through Microsoft's driver."""
    stub.url = stub.url.replace("pymssql", "mssqlpython") + "?Encrypt=no"
    project.settings["database_url"] = stub.url
    return stub


@pytest.fixture
def on_real_sql_server(project):
    schema = f"test_{uuid4().hex}"
    project.settings |= {"database_url": _REAL_SQL_SERVER, "schema": schema}
    yield
    engine = sa.create_engine(_REAL_SQL_SERVER, poolclass=sa.NullPool)
    with engine.begin() as connection:
        for name in sa.inspect(connection).get_view_names(schema):
            connection.exec_driver_sql(f"DROP VIEW {schema}.[{name}]")
        for name in sa.inspect(connection).get_table_names(schema):
            connection.exec_driver_sql(f"DROP TABLE {schema}.[{name}]")
        connection.exec_driver_sql(f"DROP SCHEMA IF EXISTS {schema}")


_DATABASES = ["project", "on_postgres", "stub", *["on_real_sql_server"] * bool(_REAL_SQL_SERVER)]


def _named(fixture):
    return {"project": "duckdb"}.get(fixture, fixture)


@pytest.fixture(params=_DATABASES, ids=_named)
def any_database(request, project):
    """The project, publishing to each kind of database in turn."""
    request.getfixturevalue(request.param)
    return project


@pytest.fixture(params=[*_DATABASES, "microsoft_stub"], ids=_named)
def any_driver(request, project):
    """The same, and through both of SQL Server's drivers."""
    request.getfixturevalue(request.param)
    return project


@pytest.fixture(scope="session")
def azurite_port():
    if not azurite.find_program():
        unavailable("azurite-blob is not on the PATH; get it with `npm install -g azurite`")
    with azurite.running() as port:
        yield port


@pytest.fixture
def container(project, azurite_port):
    connection = azurite.connection_string(azurite_port)
    project.settings["azure_storage_connection_string"] = connection
    with BlobServiceClient.from_connection_string(connection) as service:
        client = service.create_container(uuid4().hex)
        client.address = f"az://{client.container_name}"
        yield client


@pytest.fixture
def webhook(project):
    hook = web.Webhook()
    with web.serving(hook) as address:
        project.settings |= {
            "alert_url": f"{address}/hook-secret",
            "heartbeat_url": f"{address}/up",
        }
        yield hook
