"""SQL Server through Microsoft's mssql-python, which can log in with Entra ID.

Its bulk copy opens a connection of its own, which sees neither a temporary table nor anything
uncommitted. So rows are staged in ordinary tables, outside the load's transaction.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from typing import Any

import mssql_python
import pyarrow as pa
import sqlalchemy as sa
from azure.identity import DefaultAzureCredential
from sqlalchemy.schema import CreateTable, DropTable

from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.parallel import on_all_cores
from crime_weather.lib.warehouse.sql_server import LOGIN_SECONDS, STATEMENT_SECONDS, SqlServer
from crime_weather.lib.warehouse.sql_server_errors import (
    NETWORK_REMEDY,
    as_sentence,
    explain_numbers,
)

# Each call logs in anew, with a fresh token, so it should be neither short nor very long.
ROWS_PER_CALL = 100_000
# The driver spells the rows of a call on one core.
MOST_CALLS_AT_ONCE = 4
_STAGING_NAME = re.compile(r"(?i)Pipeline_incoming_[0-9a-f]{32}")
_STAGING_TABLES = sa.text(
    "SELECT TABLE_SCHEMA, TABLE_NAME FROM INFORMATION_SCHEMA.TABLES "
    "WHERE TABLE_NAME LIKE 'Pipeline_incoming_%'"
)
_SCHEMA = sa.text("SELECT SCHEMA_NAME FROM INFORMATION_SCHEMA.SCHEMATA WHERE SCHEMA_NAME = :schema")
_ENCRYPT = {"off": "no", "request": "no", "require": "yes", "strict": "strict"}
# The driver passes on only one of the server's messages, so a wrong database looks the same.
_LOGIN_REMEDY = (
    "Check the database's name, the user and the password in CW_DATABASE_URL. For Entra ID, give "
    "no user, and add the identity to the database with CREATE USER ... FROM EXTERNAL PROVIDER."
)
_TOKEN_REMEDY = (
    "Give this machine a managed identity, set AZURE_TENANT_ID, AZURE_CLIENT_ID and "
    "AZURE_CLIENT_SECRET, or run `az login`."
)
_CERTIFICATE_REMEDY = (
    "The server may lack encryption, or a certificate for this host name from an authority that "
    "this machine trusts."
)

# Closing a lost connection fails with this driver, which the pool would log with a stack trace.
logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)


class MssqlPython(SqlServer):
    errors = (mssql_python.Error, mssql_python.ConnectionStringParseError)

    def connect(self) -> sa.Connection:
        if self.verifies and self.settings.database_ca_file:
            raise DataError(
                "Microsoft's driver trusts this machine's authorities, and cannot read "
                "CW_DATABASE_CA_FILE. Add the authority to the machine's, and unset it."
            )
        given = {name.lower().replace(" ", "") for name in self.url.query}
        # The driver's own options, if they are given, stand.
        trusts_any = self.trusts_any or not (self.verifies or "encrypt" in given)
        options = {
            "Encrypt": _ENCRYPT[self.encryption],
            "TrustServerCertificate": "yes" if trusts_any else "no",
            # As in Microsoft's .NET client. Half as many packets make a bulk copy quicker.
            "PacketSize": "8000",
        }
        url = self.url.update_query_dict(
            {n: v for n, v in options.items() if n.lower() not in given}
        )
        names_login = url.username or given & {"authentication", "trusted_connection"}
        credential = None if names_login else self._credential
        connection = self.log_in(url, timeout=LOGIN_SECONDS, token_provider=credential)
        _driver(connection).timeout = STATEMENT_SECONDS
        return connection

    @cached_property
    def _credential(self) -> DefaultAzureCredential:
        return DefaultAzureCredential()

    def explain(self, error: BaseException) -> DataError:
        message = getattr(error, "ddbc_error", "") or str(error)
        text = as_sentence(re.sub(r"\[Microsoft\](\[[^\]]*\])*", "", message))
        # The bulk copy gives the server's number only in its text.
        numbers = set(map(int, re.findall(r"Sql Error: (\d+)", text)))
        numbers.add(getattr(error, "native_error", None) or 0)
        if known := explain_numbers(numbers, text, _LOGIN_REMEDY):
            return known
        if "acquire token" in str(error):
            return TransientError(f"Entra ID gave no token. {text} {_TOKEN_REMEDY}", attempts=2)
        if re.search(r"(?i)certificate|encryption", text):
            return TransientError(f"{text} {_CERTIFICATE_REMEDY}", attempts=2)
        if (getattr(error, "sqlstate", None) or "").startswith(("08", "HYT")):
            return TransientError(f"{text} {NETWORK_REMEDY}")
        return DataError(text)

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        staged: list[sa.Table] = []
        try:
            with super().transaction() as connection:
                # Under the lock no other run is staging, so these were left by a killed one.
                self._drop(_staging_tables(connection))
                # A schema that this transaction has yet to create is of no use to the bulk copy.
                schema = connection.scalar(_SCHEMA, {"schema": self.settings.database_schema})
                connection.info.update(staged=staged, staging_schema=schema)
                yield connection
        finally:
            self._drop(staged)

    def create_staging(
        self, connection: sa.Connection, name: str, *columns: sa.Column[Any]
    ) -> sa.Table:
        schema = connection.info["staging_schema"]
        table = sa.Table(f"Pipeline_{name}", sa.MetaData(), *columns, schema=schema, quote=True)
        connection.info["staged"].append(table)
        with self.connect() as other:
            other.execute(CreateTable(table))
            other.commit()
        return table

    def bulk_copy(
        self, connection: sa.Connection, table: sa.Table, batches: Iterator[pa.Table]
    ) -> None:
        name = connection.dialect.identifier_preparer.format_table(table)
        calls = (partial(self._send, name, rows) for rows in _gathered(batches))
        list(on_all_cores(calls, MOST_CALLS_AT_ONCE))

    def _send(self, table: str, batches: list[pa.Table]) -> None:
        """Copy rows into a heap, whose lock several such copies can hold together."""
        rows = _joined(batches)
        # The driver lets no two threads share a connection.
        with self.connect() as own, _driver(own).cursor() as cursor:
            try:
                cursor.bulkcopy_arrow(table, rows, timeout=STATEMENT_SECONDS, table_lock=True)
            except (OSError, RuntimeError, ValueError) as error:
                # Its faults come as built-in errors, with nothing but their text to go by.
                lasts = isinstance(error, ValueError) or "Sql Error" in str(error)
                state = None if lasts else "08S01"
                raise mssql_python.OperationalError("", str(error), sqlstate=state) from None

    def _drop(self, tables: list[sa.Table]) -> None:
        """Drop staging tables. The next load sweeps up any that cannot be dropped now."""
        if not tables:
            return
        with suppress(sa.exc.DBAPIError, DataError, *self.errors), self.connect() as other:
            for table in tables:
                other.execute(DropTable(table, if_exists=True))
                other.commit()


def _driver(connection: sa.Connection) -> Any:
    return connection.connection.driver_connection


def _staging_tables(connection: sa.Connection) -> list[sa.Table]:
    return [
        sa.Table(name, sa.MetaData(), schema=schema, quote=True)
        for schema, name in connection.execute(_STAGING_TABLES).all()
        if _STAGING_NAME.fullmatch(name)
    ]


def _gathered(batches: Iterator[pa.Table]) -> Iterator[list[pa.Table]]:
    waiting: list[pa.Table] = []
    for batch in batches:
        waiting.append(batch)
        if sum(map(len, waiting)) >= ROWS_PER_CALL:
            yield waiting
            waiting = []
    if any(map(len, waiting)):
        yield waiting


def _joined(batches: list[pa.Table]) -> pa.Table:
    """Copy the rows into new buffers. The driver fails on a file's, which are less aligned."""
    rows = pa.concat_tables(batches, promote_options="permissive")
    return pa.table([pa.concat_arrays(c.chunks) for c in rows.columns], names=rows.column_names)
