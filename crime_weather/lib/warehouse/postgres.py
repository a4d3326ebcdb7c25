"""PostgreSQL: `COPY`, under an advisory lock."""

import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import psycopg
import pyarrow as pa
import pyarrow.csv
import sqlalchemy as sa
from psycopg import sql

from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.parallel import on_all_cores
from crime_weather.lib.schema import TIMESTAMP
from crime_weather.lib.settings import Settings
from crime_weather.lib.warehouse.backend import (
    LOCK_NAME,
    RIGHTS_REMEDY,
    Backend,
    as_text,
    is_this_machine,
)
from crime_weather.lib.warehouse.postgres_binary import HEADER, TRAILER, encode_rows
from crime_weather.lib.warehouse.postgres_swap import PostgresSwap

ROWS_PER_WRITE, ROWS_PER_READ = 50_000, 200_000
# Connection faults, lost races, too many connections, a lock not granted, and shutdowns.
_PASSING_STATES = ("08", "40", "53300", "55P03", "57P")
# libpq gives no SQLSTATE for a failed login.
_LOGIN_REMEDIES = {
    "authentication failed": "Check the user and password in CW_DATABASE_URL.",
    "no password supplied": "Put the password in CW_DATABASE_URL.",
    "does not exist": "Check the user and database in CW_DATABASE_URL.",
    "pg_hba.conf": "Let this machine in, in the server's pg_hba.conf.",
    "certificate": "Name the certificate's authority in CW_DATABASE_CA_FILE.",
    "does not support SSL": "Give the server a certificate, or add ?sslmode=disable to the URL.",
}
_INDEXED = sa.text(
    "SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0] "
    "WHERE indrelid = CAST(:table AS regclass) AND indpred IS NULL"
)
_LIVE_TYPES = sa.text(
    "SELECT attname, format_type(atttypid, -1) FROM pg_attribute "
    "WHERE attrelid = CAST(:table AS regclass)"
)


class Postgres(Backend):
    errors = (psycopg.Error,)
    swap = PostgresSwap

    def __init__(self, url: sa.URL, settings: Settings) -> None:
        defaults = {"connect_timeout": "15", "application_name": "crime-weather"}
        if (
            not is_this_machine(url)
            and "sslmode" not in url.query
            and "PGSSLMODE" not in os.environ
        ):
            defaults |= {"sslmode": "verify-full", "sslrootcert": settings.trusted_certificates}
        query = {**defaults, **url.query, "client_encoding": "utf8"}
        super().__init__(url.set(drivername="postgresql+psycopg", query=query), settings)

    def connect_to_read(self, query: str | None) -> sa.Connection:
        """Run a query as a server-side cursor, which takes no second statement such as COMMIT."""
        return self.connect().execution_options(postgresql_readonly=True, stream_results=True)

    def lock(self, connection: sa.Connection) -> None:
        wait = f"{max(1, round(self.settings.lock_wait_seconds * 1000))}ms"
        connection.execute(sa.select(sa.func.set_config("lock_timeout", wait, True)))
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(zlib.crc32(LOCK_NAME.encode()))))

    def add_indexes(
        self, connection: sa.Connection, table: sa.Table, columns: Sequence[str]
    ) -> None:
        names = self.swap(connection, table)
        indexed = connection.scalars(_INDEXED, {"table": names.name}).all()
        for column in columns:
            if column not in indexed:
                # With the default, the sort of a few million rows goes through the disk.
                names.execute("SET LOCAL maintenance_work_mem = '256MB'")
                names.execute(f"CREATE INDEX ON {names.name} ({names.quote(column)})")

    def load(self, connection: sa.Connection, table: sa.Table, batches: Iterator[pa.Table]) -> None:
        names, types = table.c.keys(), _declared_types(connection, table)
        statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT binary)").format(
            sql.Identifier(*filter(None, [table.schema, table.name])),
            sql.SQL(", ").join(map(sql.Identifier, names)),
        )
        tasks = (
            partial(encode_rows, batch.select(names).slice(start, ROWS_PER_WRITE), types)
            for batch in batches
            for start in range(0, len(batch), ROWS_PER_WRITE)
        )
        with connection.connection.cursor() as cursor, cursor.copy(statement) as copy:  # type: ignore[attr-defined]
            for content in chain([HEADER], on_all_cores(tasks), [TRAILER]):
                copy.write(content)

    def prepare(
        self, connection: sa.Connection, table: sa.Table, batches: Iterator[pa.Table], rows: int
    ) -> Callable[[], object]:
        def load() -> None:
            names = self.swap(connection, table)
            found: dict[str, str] = dict(
                connection.execute(_LIVE_TYPES, {"table": names.name}).all()
            )
            live = [found[column.name] for column in table.columns]
            if live == _declared_types(connection, table):
                self.load(connection, table, batches)
                return
            # A column has been retyped by hand, so the server has to convert its values.
            staging = self.stage(connection, table, batches, rows)
            values = (
                sa.cast(column, sa.Text).op("::")(sa.literal_column(type))
                for column, type in zip(staging.columns, live, strict=True)
            )
            connection.execute(table.insert().from_select(table.c.keys(), sa.select(*values)))

        return load

    def read_blob(self, connection: sa.Connection, pieces: sa.Select[Any]) -> bytes:
        with connection.connection.cursor(binary=True) as cursor:  # type: ignore[attr-defined]
            return b"".join(piece for (piece,) in cursor.execute(as_text(pieces, connection)))

    def store_as_given(self, connection: sa.Connection, column: sa.Column[Any]) -> None:
        names = self.swap(connection, column.table)
        names.execute(
            f"ALTER TABLE {names.name} ALTER {names.quote(column.name)} SET STORAGE EXTERNAL"
        )

    def read_batches(
        self, connection: sa.Connection, query: sa.Select[Any], layout: pa.Schema
    ) -> Iterator[pa.Table]:
        """Read through `COPY`, which makes no Python object of each value."""
        # A user's own column may have a time zone, and would be spelled with its offset.
        columns = (
            sa.cast(column, sa.DateTime) if field.type == TIMESTAMP else column
            for column, field in zip(query.selected_columns, layout, strict=True)
        )
        query = query.with_only_columns(*columns, maintain_column_froms=True)
        statement = f"COPY ({as_text(query, connection)}) TO STDOUT (FORMAT csv)"
        with connection.connection.cursor() as cursor:  # type: ignore[attr-defined]
            cursor.execute("SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3")
            with cursor.copy(statement) as copy:
                lines = iter(copy)
                while text := b"".join(islice(lines, ROWS_PER_READ)):
                    yield _parse_copy(text, layout)

    def explain(self, error: BaseException) -> DataError:
        state, text = getattr(error, "sqlstate", None), " ".join(str(error).split())
        if state == "42501":
            return DataError(f"{text}. {RIGHTS_REMEDY}")
        if state:
            return TransientError(text) if state.startswith(_PASSING_STATES) else DataError(text)
        for wording, remedy in _LOGIN_REMEDIES.items():
            if wording in text:
                return DataError(f"{text}. {remedy}")
        return (
            TransientError(text) if isinstance(error, psycopg.OperationalError) else DataError(text)
        )


def _declared_types(connection: sa.Connection, table: sa.Table) -> list[str]:
    """Return the columns' types as the catalog names them, without a precision."""
    return [c.type.compile(connection.dialect).lower().partition("(")[0] for c in table.columns]


def _parse_copy(text: bytes, layout: pa.Schema) -> pa.Table:
    return pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(column_names=layout.names),
        pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types=layout,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
            true_values=["t"],
            false_values=["f"],
        ),
    )
