"""What the database says that it has."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa
import sqlalchemy as sa

from crime_weather.lib.errors import DataError
from crime_weather.lib.schema import BIGINT, BOOLEAN, DATE, DOUBLE, TEXT, TIMESTAMP

_TABLES = sa.text(
    "SELECT TABLE_SCHEMA, TABLE_NAME FROM INFORMATION_SCHEMA.TABLES "
    "WHERE LOWER(TABLE_SCHEMA) = LOWER(:schema) AND LOWER(TABLE_NAME) = LOWER(:name)"
)
_COLUMNS = sa.text(
    "SELECT COLUMN_NAME, DATA_TYPE, CHARACTER_MAXIMUM_LENGTH FROM INFORMATION_SCHEMA.COLUMNS "
    "WHERE TABLE_SCHEMA = :schema AND TABLE_NAME = :name ORDER BY ORDINAL_POSITION"
)
# The three databases' names for each kind of value.
_KINDS = {
    r"char|text": TEXT,
    r"^(bit|bool)": BOOLEAN,
    r"int(eger)?$|^(numeric|decimal)": BIGINT,
    r"^(float|double|real)": DOUBLE,
    r"^date$": DATE,
    r"timestamp|datetime": TIMESTAMP,
}


@dataclass(frozen=True)
class LiveColumn:
    type: str
    length: int | None

    @property
    def kind(self) -> pa.DataType | None:
        return kind_of(self.type)


def kind_of(sql_type: str) -> pa.DataType | None:
    """Return the type of ours whose values a column of this SQL type takes without a cast."""
    return next(
        (kind for words, kind in _KINDS.items() if re.search(words, sql_type.lower())), None
    )


def live_columns(connection: sa.Connection, schema: str, table: str) -> dict[str, LiveColumn]:
    """Return a table's columns, or none if there is no such table."""
    rows = connection.execute(_COLUMNS, {"schema": schema, "name": table})
    # SQL Server gives -1 for no limit.
    return {name: LiveColumn(type, most if (most or 0) > 0 else None) for name, type, most in rows}


def count_rows(connection: sa.Connection, table: sa.Table) -> int:
    return connection.scalar(sa.select(sa.func.count()).select_from(table)) or 0


def check_row_count(connection: sa.Connection, table: sa.Table, due: int) -> None:
    """Stop a load that has not left the table with the rows that were due."""
    if (held := count_rows(connection, table)) != due:
        raise DataError(
            f"{table.fullname} would hold {held:,} rows where {due:,} were due, so the load is "
            "undone. Something else may be writing to the table."
        )


def find_table(connection: sa.Connection, schema: str, name: str) -> tuple[str, str] | None:
    """Return a table's name as the database spells it, which may be in lower case."""
    rows = connection.execute(_TABLES, {"schema": schema, "name": name})
    found = sorted((row[0], row[1]) for row in rows)
    return (schema, name) if (schema, name) in found else next(iter(found), None)


def find_column(name: str, names: Iterable[str]) -> str | None:
    matches = [found for found in names if found.casefold() == name.casefold()]
    return name if name in matches else next(iter(matches), None)


def split_name(name: str, schema: str) -> tuple[str, str]:
    """`[dbo].[Users]` as its two parts. A name of one part is in `schema`."""
    given, _, table = name.rpartition(".")
    return given.strip('[]" ') or schema, table.strip('[]" ')
