"""No password, key or signature shows in any output, whatever characters it has."""

import random
from urllib.parse import quote, unquote, urlsplit

import pytest
import sqlalchemy as sa

from crime_weather import DataError
from crime_weather.lib.resources import Launchpad
from crime_weather.lib.secrets import hides_its_host, hides_its_password, is_refused_url
from crime_weather.lib.warehouse.connection import Database
from crime_weather_tests.project import FLOWS
from crime_weather_tests.rows import DAY, crimes
from crime_weather_tests.servers import web

REPORTED = "Zq7@Kx9/aB3=vW5"
PIECES = ("Zq7", "Kx9", "Wy3", "vW5")
FILE_SOURCES = [source for flow in FLOWS for source in flow.sources if "source" in source.name]
ADDRESSES = [
    "https://me:{}@127.0.0.1/x.csv",
    "az://me:{}@container/x.csv",
    "me:{}@127.0.0.1/x.csv",
    "az://container/x.csv?sv=1&SIG={}",
    "127.0.0.1/container/x.csv?sv=1&sig={}",
    "AccountName=me;AccountKey={}",
]


def secrets(count, marks="@/:=?#&%+;\\ [é"):
    """Four known pieces, with the characters between them that URLs give a meaning."""
    chance = random.Random(count)
    for _ in range(count):
        yield "Zq7" + "".join(
            "".join(chance.choices(marks, k=2))[: chance.randint(1, 2)] + piece
            for piece in PIECES[1:]
        )


def assert_hidden(*outputs):
    shown = " ".join(map(str, outputs)).lower()
    assert [piece for piece in PIECES if piece.lower() in shown] == [], shown


def outcome_of(work):
    try:
        return str(work())
    except DataError as stop:
        return str(stop)


@pytest.mark.parametrize("driver", ["postgresql", "mssql+pymssql"])
@pytest.mark.parametrize(
    "form", ["me:{}@127.0.0.1/db", "me@srv:{}@127.0.0.1:1/db?a=b", "corp/me:{}@127.0.0.1/db"]
)
def test_a_database_url_is_refused_or_read_as_it_is_meant(project, driver, form):
    for secret in [REPORTED, *secrets(200)]:
        url = f"{driver}://{form.format(secret)}"
        with project.environment(database_url=url) as run:
            assert_hidden(outcome_of(lambda: Database(run.settings)))
        if not hides_its_password(url):
            parsed = sa.make_url(url)
            assert (parsed.host, parsed.password) == ("127.0.0.1", unquote(secret))


def test_a_password_in_the_query_is_refused_or_left_out(project):
    for secret in secrets(200):
        url = f"postgresql://me@127.0.0.1:1/db?password={secret}"
        with project.environment(database_url=url) as run:
            assert_hidden(outcome_of(lambda: Database(run.settings)))


def test_the_reported_password_reaches_neither_terminal_nor_alert_nor_history(project, webhook):
    project.write("crime.csv", crimes(1))
    code, output = project.command("run", database_url=f"postgresql://me:{REPORTED}@127.0.0.1:1/db")
    assert code == 1 and "%40" in output and "%40" in webhook.texts[0]
    files = (path for path in (project.folder / "data").rglob("*") if path.is_file())
    stored = b"".join(path.read_bytes() for path in files if path.suffix != ".arrow")
    assert_hidden(output, webhook.texts)
    assert b"Kx9/aB3" not in stored and b"aB3=vW5" not in stored


def test_a_wrong_password_of_any_shape_is_not_shown(on_postgres):
    url = sa.make_url(on_postgres.settings["database_url"])
    for secret in secrets(10):
        wrong = url.set(password=secret).render_as_string(hide_password=False)
        with on_postgres.environment(database_url=wrong) as run:
            message = outcome_of(lambda: Database(run.settings).read(print))
        assert "Check the user and password" in message
        assert_hidden(message)


@pytest.mark.parametrize("source", FILE_SOURCES, ids=lambda source: source.name)
def test_an_address_with_credentials_is_refused_unquoted(project, source):
    for form in ADDRESSES:
        for secret in secrets(10):
            address = form.format(secret)
            with project.sources(**{source.name: address}) as sources:
                message = outcome_of(lambda: sources.listing(source))
                shown = Launchpad(FLOWS, sources.run.zone).config_schema.as_field().default_value
            assert "must be a path" in message
            assert_hidden(message, shown)


@pytest.mark.parametrize("address", [r"C:\me@home\x.csv", "in/key=1/x.csv", "az://c/me@home/*.csv"])
def test_a_path_that_only_looks_like_one_is_not(address):
    assert not is_refused_url(address)


@pytest.fixture
def echo():
    """A server that refuses every request, and quotes it."""

    def refuse(request):
        said = f"{request.path} {unquote(request.path)} {request.headers.get('X-App-Token')}"
        request.reply(403, said.encode())

    with web.serving(refuse) as address:
        yield address


def refusal(project, name, **settings):
    with project.sources(start_date=DAY, end_date=DAY, **settings) as sources:
        source = sources.named(name)
        return outcome_of(lambda: (sources.connector(source).refresh(), sources.listing(source)))


@pytest.mark.parametrize("feed", ["portal", "noaa", "visualcrossing"])
def test_a_feeds_key_and_password_are_not_shown(project, echo, feed, caplog):
    name = "crime_source" if feed == "portal" else "weather_source"
    for secret in secrets(15, "@/:=?#&%+;\\["):
        keys = {name: feed, "portal_token": secret, "visualcrossing_key": secret}
        url = echo.replace("://", f"://me:{secret}@")
        assert hides_its_host(url) or urlsplit(url).hostname == "127.0.0.1"
        messages = [refusal(project, name, **keys, **{f"{feed}_url": u}) for u in (echo, url)]
        assert "answered 403" in messages[0]
        assert_hidden(messages, caplog.text)


@pytest.mark.parametrize(
    ("setting", "form"),
    [
        ("azure_account_url", "{0}/me?sv=1&sig={1}"),
        ("azure_storage_connection_string", "BlobEndpoint={0}/me;SharedAccessSignature=sig={1}"),
        ("azure_storage_connection_string", "BlobEndpoint={0}/me;AccountName=me;AccountKey={1}"),
    ],
)
def test_a_storage_key_or_signature_is_not_shown(project, echo, setting, form, caplog):
    for secret in secrets(8, "/+=%&#"):
        for spelled in (secret, quote(secret, safe="")):
            given = {"crime_source": "az://container/x.csv", setting: form.format(echo, spelled)}
            assert_hidden(refusal(project, "crime_source", **given), caplog.text)
