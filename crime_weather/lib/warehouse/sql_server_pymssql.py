"""SQL Server through pymssql: a SQL login, and `bulk_copy` into a temporary table."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pymssql
import sqlalchemy as sa
from pymssql import _mssql
from sqlalchemy.schema import CreateTable

from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.frames import to_array
from crime_weather.lib.schema import TEXT, TIME, TIMESTAMP
from crime_weather.lib.warehouse.sql_server import LOGIN_SECONDS, STATEMENT_SECONDS, SqlServer
from crime_weather.lib.warehouse.sql_server_errors import (
    NETWORK_REMEDY,
    as_sentence,
    explain_numbers,
)

ROWS_PER_CALL = 20_000
_TO_THE_SECOND = {TIME: pa.time32("s"), TIMESTAMP: pa.timestamp("s")}
# FreeTDS ends a value at a comment mark, and squeezes its spaces.
_UNFIT_FOR_CONF = re.compile(r"[#;]|\s\s")
_LOST = {20003, 20004, 20006, 20009, 20017, 20047}
_HANDSHAKE_FAILED = 20002
# Messages up to this severity are not errors.
_INFORMATION = 10
_LOGIN_REMEDY = (
    "Check the user and password in CW_DATABASE_URL. It must be a SQL login; for Entra ID, start "
    "the URL with mssql+mssqlpython://."
)
_CERTIFICATE_REMEDY = (
    "The server may lack encryption or a trusted certificate for this host name. For a "
    "certificate of your own, name its authority in CW_DATABASE_CA_FILE."
)
_REDIRECT_REMEDY = (
    "Azure may have redirected the login to a host whose certificate pymssql checks against the "
    "wrong name. Use Microsoft's driver, with mssql+mssqlpython:// in CW_DATABASE_URL, or set the "
    "server's connection policy to Proxy."
)


class Pymssql(SqlServer):
    # `bulk_copy` raises the second kind, which SQLAlchemy does not know.
    errors = (pymssql.Error, _mssql.MSSQLException)

    @property
    def login_url(self) -> sa.URL:
        url = self.url.update_query_dict({"encryption": self.encryption})
        if self.is_azure and url.username and "@" not in url.username:
            return url.set(username=f"{url.username}@{str(url.host).partition('.')[0]}")
        return url

    def connect(self) -> sa.Connection:
        with TemporaryDirectory() as folder:
            os.environ["FREETDSCONF"] = str(self._write_conf(Path(folder)))
            return self.log_in(
                self.login_url, login_timeout=LOGIN_SECONDS, timeout=STATEMENT_SECONDS
            )

    def explain(self, error: BaseException) -> DataError:
        first = error.args[0] if error.args else None
        # A failed login wraps the number and text in one more tuple.
        details = first if isinstance(first, tuple) else error.args
        words = (d.decode(errors="replace") if isinstance(d, bytes) else str(d) for d in details)
        text = " ".join(words)
        numbers = {d for d in details if isinstance(d, int)}
        numbers |= set(map(int, re.findall(r"error message (\d+)", text)))
        text = as_sentence(text.split("DB-Lib error message 20018")[0])
        # The error itself is only the most severe of the server's messages.
        for message in getattr(error, "messages", ()):
            if message.severity > _INFORMATION and message.number not in numbers:
                numbers.add(message.number)
                text = f"{as_sentence(message.text)} {text}"
        if known := explain_numbers(numbers, text, _LOGIN_REMEDY):
            return known
        if numbers & _LOST or re.match("Not connected|Could not set connection", text):
            return TransientError(f"{text} {NETWORK_REMEDY}")
        if _HANDSHAKE_FAILED in numbers:
            remedy = _REDIRECT_REMEDY if self.is_azure else _CERTIFICATE_REMEDY
            return TransientError(f"{text} {remedy}", attempts=2)
        return DataError(text)

    def create_staging(
        self, connection: sa.Connection, name: str, *columns: sa.Column[Any]
    ) -> sa.Table:
        table = sa.Table(f"#{name}", sa.MetaData(), *columns)
        connection.execute(CreateTable(table))
        return table

    def bulk_copy(
        self, connection: sa.Connection, table: sa.Table, batches: Iterator[pa.Table]
    ) -> None:
        driver: Any = connection.connection.driver_connection
        for batch in batches:
            for start in range(0, len(batch), ROWS_PER_CALL):
                piece = batch.slice(start, ROWS_PER_CALL)
                columns = (_plain_values(to_array(column)) for column in piece.columns)
                try:
                    rows = zip(*columns, strict=True)
                    driver.bulk_copy(table.name, rows, batch_size=ROWS_PER_CALL + 1, tablock=True)
                except self.errors:
                    # After a fault in mid-stream, the connection cannot even roll back.
                    connection.invalidate()
                    raise

    def _write_conf(self, folder: Path) -> Path:
        """Write what FreeTDS takes only from its configuration file."""
        lines = ["[global]", f"encryption = {self.encryption}"]
        if self.verifies:
            authorities = self.settings.trusted_certificates
            if _UNFIT_FOR_CONF.search(authorities):
                authorities = str(shutil.copyfile(authorities, folder / "ca.pem"))
            if _UNFIT_FOR_CONF.search(authorities):
                raise DataError(
                    f"pymssql cannot read certificates from a path with # or ; in it, such as "
                    f"{self.settings.trusted_certificates}. Name a copy in CW_DATABASE_CA_FILE."
                )
            lines += [f"ca file = {authorities}", "check certificate hostname = yes"]
        host = str(self.url.host).partition("\\")[0]
        lines += [f"[{host}]", f"host = {host}", ""]
        (folder / "freetds.conf").write_text("\n".join(lines), "utf-8")
        return folder / "freetds.conf"


def _plain_values(column: pa.Array) -> list[Any]:
    """`bulk_copy` fails on dates and times, and on decimals that print with an exponent."""
    if column.type in _TO_THE_SECOND:
        column = column.cast(_TO_THE_SECOND[column.type])
    if pa.types.is_temporal(column.type) or pa.types.is_decimal(column.type):
        column = column.cast(TEXT)
    return column.to_pylist()
