"""Try on the user's own database all that a run does, and keep none of it."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from uuid import uuid4

import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.schema import DropTable

from crime_weather.lib import schema as columns
from crime_weather.lib.audit import FINGERPRINTS, LOADS
from crime_weather.lib.errors import DataError
from crime_weather.lib.schema import Schema, arrow_schema, column, table
from crime_weather.lib.warehouse.connection import Database
from crime_weather.lib.warehouse.tables import LiveTable, sql_table

# Each is a value that some driver or collation has been known to change.
PROBES = {
    "text": (columns.TEXT, 'O\'Hare, "Café" 北 \N{GRINNING FACE}'),
    "boolean": (columns.BOOLEAN, True),
    "integer": (columns.INTEGER, -(2**31) + 1),
    "bigint": (columns.BIGINT, 2**53 + 1),
    "double": (columns.DOUBLE, -87.645458414),
    "decimal": (columns.DECIMAL, Decimal("-0.05")),
    "date": (columns.DATE, date(2001, 2, 3)),
    "time": (columns.TIME, time(23, 59, 59)),
    "timestamp": (columns.TIMESTAMP, datetime(2022, 3, 13, 2, 30, 1)),
}
_DRIVER_REMEDY = "Do not publish here until this passes. Upgrade the driver, or report it."


def trials(database: Database, tables: Sequence[Schema]) -> Iterator[tuple[str, Callable[[], str]]]:
    """Yield each trial's name, and a call that says what it found or stops with the remedy."""
    declared = {name: column(type, name) for name, (type, _) in PROBES.items()}
    scratch = table(f"PipelineCheck_{uuid4().hex[:8]}", "A scratch table.", declared)
    work = {
        "database": partial(_connect, database),
        "bulk load": partial(_load_and_read_back, database, scratch),
        "rollback": partial(_is_gone, database, scratch),
        "rights": partial(_use_tables, database, [*tables, LOADS, FINGERPRINTS]),
    }
    for name, trial in work.items():
        yield name, partial(database.transact, trial, commit=False)


def _live(database: Database, schema: Schema, connection: sa.Connection) -> LiveTable:
    declared = sql_table(schema, database.backend)
    return LiveTable(connection, declared, database.settings.take_over)


def _connect(database: Database, _: sa.Connection) -> str:
    return f"logged in to {database} and took the lock"


def _load_and_read_back(database: Database, scratch: Schema, connection: sa.Connection) -> str:
    live = _live(database, scratch, connection)
    values = {name: value for name, (_, value) in PROBES.items()}
    sent = pa.Table.from_pylist([values, {}], arrow_schema(scratch))
    finish = database.backend.prepare(connection, live.table, iter([sent]), len(sent))
    live.bring_up_to_date()
    finish()
    rows = connection.execute(live.table.select()).mappings().all()
    changed = [n for n, value in values.items() if {row[n] for row in rows} != {value, None}]
    if changed:
        raise DataError(f"{', '.join(changed)} came back changed. {_DRIVER_REMEDY}")
    return f"{len(values)} column types and nulls came back unchanged"


def _is_gone(database: Database, scratch: Schema, connection: sa.Connection) -> str:
    live = _live(database, scratch, connection)
    if live.exists:
        connection.execute(DropTable(live.table))
        connection.commit()
        raise DataError(f"The scratch table outlived its rollback. {_DRIVER_REMEDY}")
    return "the scratch table and its rows were undone"


def _use_tables(database: Database, schemas: Sequence[Schema], connection: sa.Connection) -> str:
    """Try each right, with statements that touch no row."""
    for schema in schemas:
        live = _live(database, schema, connection)
        live.bring_up_to_date(indexes=False)
        nothing = live.table.select().where(sa.false())
        connection.execute(live.table.insert().from_select(live.table.c.keys(), nothing))
        connection.execute(live.table.delete().where(sa.false()))
    return f"can create, read, fill and empty the {len(schemas)} tables of a run"
