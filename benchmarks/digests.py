"""Sums up a table so that two can be compared, whatever the order of their rows."""

from pathlib import Path
from typing import Any, NamedTuple

import duckdb

# Engines differ in widths and in units of time. Any other difference of type counts.
_WIDEST = dict.fromkeys(["TINYINT", "SMALLINT", "INTEGER", "HUGEINT"], "BIGINT")
_WIDEST |= dict.fromkeys(["TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"], "TIMESTAMP")
_WIDEST |= {"TIME_NS": "TIME"}


class Digest(NamedTuple):
    rows: int
    columns: tuple[str, ...]
    cells: int

    def differs_from(self, other: "Digest") -> str:
        """In what, or nothing if they are the same."""
        if self.columns != other.columns:
            return f"columns: {', '.join(sorted({*self.columns} ^ {*other.columns})) or 'order'}"
        if self.rows != other.rows:
            return f"{self.rows:,} rows, not {other.rows:,}"
        return "values" if self.cells != other.cells else ""


def digest(query: str, database: Path | None = None) -> Digest:
    with _connect(database) as connection:
        rows = connection.sql(query)
        types = [_WIDEST.get(str(kind), str(kind)) for kind in rows.types]
        columns = tuple(f'"{name}"::{kind}' for name, kind in zip(rows.columns, types, strict=True))
        ((count, cells),) = rows.aggregate(f"count(*), sum(hash({', '.join(columns)}))").fetchall()
    return Digest(count, columns, cells)


def first_value(query: str, database: Path | None = None) -> Any:
    with _connect(database) as connection:
        return connection.sql(query).fetchall()[0][0]


def parquet_in(folder: Path) -> str:
    """The folder's parts, as a table to select from."""
    return f"read_parquet({duckdb.ConstantExpression(str(folder / '*.parquet'))})"


def _connect(database: Path | None) -> duckdb.DuckDBPyConnection:
    return duckdb.connect(database, read_only=True) if database else duckdb.connect()
