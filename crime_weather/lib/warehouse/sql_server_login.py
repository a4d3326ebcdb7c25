"""Logs in to SQL Server safely, and tells its passing faults from its lasting ones."""

import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pymssql
import sqlalchemy as sa
from pymssql import _mssql

from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.settings import Settings
from crime_weather.lib.warehouse.backend import RIGHTS_REMEDY, is_this_machine

# `bulk_copy` raises the second kind, which SQLAlchemy does not know.
ERRORS = (pymssql.Error, _mssql.MSSQLException)

AZURE = ".database.windows.net"
LOGIN_SECONDS, STATEMENT_SECONDS = 30, 3600
# Enough tries to outlast the minute that a paused serverless database (40613) takes to wake.
_BUSY = {615, 926, 1205, 4221, 10928, 10929, 40197, 40501, 40613, 49918, 49919, 49920}
_BUSY_ATTEMPTS = 6
_LOST = {1222, 20003, 20004, 20006, 20009, 20017, 20047}
_NO_SUCH_DATABASE, _HANDSHAKE_FAILED = 4060, 20002
_REMEDIES = {
    18456: "Check the user and password in CW_DATABASE_URL. It must be a SQL login, not Entra ID.",
    40615: "Allow this machine's address in the server's firewall.",
    **dict.fromkeys([229, 230, 262, 1088, 2760, 15247], RIGHTS_REMEDY),
}


def login_options(url: sa.URL, settings: Settings) -> tuple[sa.URL, dict[str, str]]:
    """The URL to connect with, and what FreeTDS takes only from its configuration file."""
    query: dict[str, Any] = dict(url.query)
    trusts_any = str(query.pop("trust_server_certificate", "")).lower() in ("1", "yes", "true")
    query.setdefault("encryption", "request" if is_this_machine(url) else "require")
    freetds = {"encryption": query["encryption"]}
    if query["encryption"] == "require" and not trusts_any:
        freetds |= {"ca file": settings.trusted_certificates, "check certificate hostname": "yes"}
    if url.host and url.host.endswith(AZURE):
        if not url.database:
            raise DataError("Azure SQL needs the database's name at the end of CW_DATABASE_URL.")
        if url.username and "@" not in url.username:
            url = url.set(username=f"{url.username}@{url.host.removesuffix(AZURE)}")
    return url.set(query=query), freetds


def connect(url: sa.URL, settings: Settings) -> sa.Connection:
    url, freetds = login_options(url, settings)
    timeouts = {"login_timeout": LOGIN_SECONDS, "timeout": STATEMENT_SECONDS}
    # No pool: an idle session would keep a serverless database from pausing.
    engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args=timeouts)
    with TemporaryDirectory() as folder:
        conf = Path(folder, "freetds.conf")
        lines = ["[global]", *(f"{name} = {value}" for name, value in freetds.items())]
        conf.write_text("\n".join([*lines, f"[{url.host}]", f"host = {url.host}", ""]), "utf-8")
        os.environ["FREETDSCONF"] = str(conf)
        return engine.connect()


def explain(error: BaseException) -> DataError:
    first = error.args[0] if error.args else None
    # A failed login wraps the number and text in one more tuple.
    details = first if isinstance(first, tuple) else error.args
    text = " ".join(d.decode(errors="replace") if isinstance(d, bytes) else str(d) for d in details)
    numbers = {d for d in details if isinstance(d, int)}
    numbers |= set(map(int, re.findall(r"error message (\d+)", text)))
    text = " ".join(text.split("DB-Lib error message 20018")[0].split()).rstrip(".") + "."
    if numbers & _BUSY:
        return TransientError(text, _BUSY_ATTEMPTS)
    if _NO_SUCH_DATABASE in numbers:
        return TransientError(f"{text} Check the database's name, and that the login is its user.")
    for number in numbers & _REMEDIES.keys():
        return DataError(f"{text} {_REMEDIES[number]}")
    if numbers & _LOST or re.match("Not connected|Could not set connection", text):
        return TransientError(f"{text} Check the host, the port and the network.")
    if _HANDSHAKE_FAILED in numbers:
        return TransientError(
            f"{text} The server may lack encryption or a trusted certificate for this host name. "
            "For a certificate of your own, name its authority in CW_DATABASE_CA_FILE.",
            attempts=2,
        )
    return DataError(text)
