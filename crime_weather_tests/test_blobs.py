"""Sources in Blob Storage, on Azurite."""

import base64
import gzip
from datetime import UTC, datetime, timedelta

import pytest
from azure.storage.blob import ContentSettings, generate_container_sas

from crime_weather.defs.crime.assets import CRIME_SOURCE
from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.outputs.blob import BLOCK_BYTES, BlobOutput
from crime_weather.lib.settings import Settings
from crime_weather.lib.sources.blob import QUICKLY, BlobConnector, storage_resource
from crime_weather_tests.project import Project
from crime_weather_tests.rows import as_csv, crimes
from crime_weather_tests.servers import azurite, free_port, web
from crime_weather_tests.test_reading import zipped


def test_azurite_to_postgres_equals_duckdb_on_the_real_files(
    on_postgres, container, real, tmp_path
):
    files = {
        "crime_source": real / "crime/portal_export.csv",
        "weather_source": real / "weather/vc_chicago_2010_2024_metric.csv",
    }
    local = Project(tmp_path / "local")
    local.publish(**files)
    for setting, path in files.items():
        container.upload_blob(path.name, path.read_bytes())
        on_postgres.settings[setting] = f"{container.address}/{path.name}"
    assert on_postgres.materialize().success
    assert len(on_postgres.merged()) == 7626
    assert (on_postgres.merged(), on_postgres.issues()) == (local.merged(), local.issues())


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("crime/2.csv", ["2.csv"]),
        ("crime", ["2.csv", "10.csv", "2020/a b.csv"]),
        ("crime/", ["2.csv", "10.csv", "2020/a b.csv"]),
        ("crime/*.csv", ["2.csv", "10.csv"]),
        ("crime/**/a*.csv", ["2020/a b.csv"]),
        ("crime-", ["crime-old.csv"]),
        ("crime-o*", ["crime-old.csv"]),
    ],
)
def test_a_blob_a_prefix_or_a_glob(project, container, path, names):
    container.upload_blob("crime", b"", metadata={"hdi_isfolder": "true"})
    for name in (
        "crime/10.csv",
        "crime/2.csv",
        "crime/2020/a b.csv",
        "crime/README",
        "crime-old.csv",
    ):
        container.upload_blob(name, b"x")
    with project.sources(crime_source=f"{container.address}/{path}") as sources:
        assert sorted(file.name for file in sources.listing(CRIME_SOURCE).files) == sorted(names)


def test_an_unchanged_blob_is_fetched_once_and_old_copies_go(project, container, monkeypatch):
    fetched, download = [], BlobConnector._download
    monkeypatch.setattr(
        BlobConnector, "_download", lambda *a: fetched.append(a[2].name) or download(*a)
    )
    project.settings["crime_source"] = container.address
    container.upload_blob("1.csv", as_csv(crimes(2)))
    container.upload_blob("2.zip", zipped({"2.csv": as_csv(crimes(2, 3))}))
    project.publish()
    container.upload_blob("1.csv", as_csv(crimes(3, 5)), overwrite=True)
    project.publish(batch_bytes=999)
    assert fetched == ["1.csv", "2.zip", "1.csv"]
    assert len(project.merged()) == 5
    assert len(list(project.folder.glob("data/output/downloads/*/*"))) == 2


def test_a_blob_that_changes_after_it_was_listed_is_not_read(project, container):
    container.upload_blob("c.csv", "first")
    with project.sources(crime_source=container.address) as sources:
        (file,) = sources.listing(CRIME_SOURCE).files
        container.upload_blob("c.csv", "second", overwrite=True)
        with pytest.raises(TransientError, match="changed during the run"):
            sources.connector(CRIME_SOURCE).open(file).__enter__()


@pytest.mark.parametrize("in_account_url", [False, True])
def test_a_sas_reads_and_check_downloads_nothing(project, container, azurite_port, in_account_url):
    expiry = datetime.now(UTC) + timedelta(hours=1)
    sas = generate_container_sas(
        azurite.ACCOUNT, container.container_name, azurite.KEY, permission="rl", expiry=expiry
    )
    container.upload_blob("c.zip", zipped({"c.csv": as_csv(crimes(2))}))
    project.settings |= {
        "crime_source": container.address,
        "azure_storage_connection_string": None
        if in_account_url
        else azurite.connection_string(azurite_port, f"SharedAccessSignature={sas}"),
        "azure_account_url": f"http://127.0.0.1:{azurite_port}/{azurite.ACCOUNT}?{sas}",
    }
    code, output = project.command("check")
    assert code == 0, output
    assert not (project.folder / "data/output/downloads").exists()
    assert project.publish().account.published == 2


def test_faults_are_named_without_the_key(project, container, azurite_port):
    wrong = base64.b64encode(b"wrong key").decode()
    connections = {
        "answered 403": azurite.connection_string(azurite_port).replace(azurite.KEY, wrong),
        "does not answer": azurite.connection_string(free_port()),
        "not a whole connection string": f"AccountKey={wrong}",
        "needs AZURE_STORAGE_CONNECTION_STRING": None,
    }
    for cause, connection in connections.items():
        message = project.stops(
            crime_source=container.address, azure_storage_connection_string=connection
        )
        assert cause in message
        assert wrong not in message
        assert azurite.KEY not in message
    assert "no such blob" in project.stops(crime_source=f"{container.address}/absent.csv")
    assert "name of the container" in project.stops(crime_source="az://absent/c.csv")
    assert "s3cr3t" not in project.stops(crime_source="https://a.example/c.csv?sig=s3cr3t")


def test_an_upload_outlasts_a_slow_link(project, container, azurite_port, monkeypatch):
    # So that the test is short, the limits for other calls are too.
    monkeypatch.setitem(QUICKLY, "connection_timeout", 0.2)
    monkeypatch.setitem(QUICKLY, "read_timeout", 0.2)
    content = project.write("part", bytes(BLOCK_BYTES + 1))
    with web.slow_link(azurite_port, bytes_a_second=BLOCK_BYTES) as port:
        settings = Settings(azure_storage_connection_string=azurite.connection_string(port))
        output = BlobOutput(container.address, settings)
        output.draft("part", content)
        output.commit("part")
    assert container.download_blob("part").readall() == content.read_bytes()


def test_a_refused_write_advises_the_right_to_write(project, container, azurite_port):
    expiry = datetime.now(UTC) + timedelta(hours=1)
    sas = generate_container_sas(
        azurite.ACCOUNT, container.container_name, azurite.KEY, permission="rl", expiry=expiry
    )
    url = f"http://127.0.0.1:{azurite_port}/{azurite.ACCOUNT}?{sas}"
    output = BlobOutput(container.address, Settings(azure_account_url=url))
    with pytest.raises(DataError, match=r"403.*write.*Storage Blob Data Contributor"):
        output.draft("part", project.write("part", "a"))


def test_an_account_url_alone_means_the_default_credential_on_the_blob_endpoint():
    # Only built, never used: that credential would probe the cloud's metadata address.
    resource = storage_resource(Settings(azure_account_url="https://lake.dfs.core.windows.net"))
    assert resource.account_url == "https://lake.blob.core.windows.net"
    assert resource.credential.credential_type == "default_azure_credential"


def test_an_emptied_folder_does_not_take_in_its_neighbours(project, container):
    for name in ("crime-test/a.csv", "crimes.csv"):
        container.upload_blob(name, as_csv(crimes(1)))
    assert "no such blob" in project.stops(crime_source=f"{container.address}/crime")


def test_a_large_blob_with_a_content_encoding_is_read_whole(project, container):
    # Without compression, so that few rows take it past the 32 MB of the SDK's first request.
    packed = gzip.compress(as_csv(crimes(400, FBI_Code="x" * 100_000)).encode(), compresslevel=0)
    container.upload_blob(
        "c.csv", packed, content_settings=ContentSettings(content_encoding="gzip")
    )
    assert project.publish(crime_source=f"{container.address}/c.csv").account.published == 400
