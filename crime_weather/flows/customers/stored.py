"""`DimCustomer` as the database has it: ours, or a user's own with its names and types."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from crime_weather import BIGINT, BOOLEAN, DATE, TEXT, TIMESTAMP, DataError
from crime_weather.flows.customers.schema import ATTRIBUTES, DIM_CUSTOMER, ORDER_LINES
from crime_weather.toolkit import (
    ROW,
    SOURCE,
    Backend,
    LiveTable,
    Traits,
    arrow_schema,
    count_rows,
    excerpt,
    find_column,
    find_table,
    live_columns,
    parse_bigint,
    parse_code,
    parse_moments,
    sql_table,
    to_array,
)

COMPARED = ["SourceID", *ATTRIBUTES]
_OURS = arrow_schema(DIM_CUSTOMER)
# For each of our types, the kinds of column that can take it.
_TAKEN_BY = {
    BIGINT: (BIGINT,),
    BOOLEAN: (BOOLEAN, BIGINT),
    TEXT: (TEXT, BIGINT),
    DATE: (DATE, TIMESTAMP, TEXT),
    TIMESTAMP: (TIMESTAMP, DATE),
}


class StoredCustomers:
    def __init__(self, connection: sa.Connection, backend: Backend) -> None:
        self._connection, self._backend = connection, backend
        declared = sql_table(DIM_CUSTOMER, self._backend)
        found = find_table(self._connection, str(declared.schema), declared.name)
        self._as_declared = LiveTable(self._connection, declared, take_over=True)
        self._side = LiveTable(connection, sql_table(ORDER_LINES, backend), take_over=True)
        self.exists, self.is_ours = bool(found), self._as_declared.is_ours
        # The keys of its columns are our names for them.
        self.table, self._kinds = declared, {field.name: field.type for field in _OURS}
        self._lengths: dict[str, int | None] = {}
        self.numbers_itself = False
        if found:
            self._adopt(*found)

    def create_if_absent(self) -> None:
        if not self.exists:
            self._as_declared.bring_up_to_date()
        elif self.is_ours:
            self._as_declared.add_indexes()

    def value(self, name: str, value: Any) -> Any:
        """A constant as this column takes it."""
        return pa.scalar(value, _OURS.field(name).type).cast(self._kinds[name]).as_py()

    def rows(self) -> int:
        return count_rows(self._connection, self.table) if self.exists else 0

    def highest_key(self) -> int:
        """The side table remembers the keys of rows that have since been deleted."""
        highest = sa.select(sa.func.max(self.table.c.CustomerKey))
        own = int((self.exists and self._connection.scalar(highest)) or 0)
        return max(own, self.highest_in_side_table("CustomerKey") or 0)

    def highest_in_side_table(self, name: str) -> Any:
        highest = sa.select(sa.func.max(self._side.table.c[name]))
        return self._connection.scalar(highest) if self._side.is_ours else None

    @property
    def is_current(self) -> sa.ColumnElement[bool]:
        return self.table.c.IsValid == self.value("IsValid", True)

    def current(self) -> Iterator[pa.Table]:
        """Yield the current rows, in the table's own types."""
        layout = pa.schema({name: self._kinds[name] for name in ["CustomerKey", *COMPARED]})
        wanted = sa.select(*(self.table.c[name] for name in layout.names)).where(self.is_current)
        if self.exists:
            yield from self._backend.read_batches(self._connection, wanted, layout)

    def order_lines(self) -> Iterator[pa.Table]:
        """Yield the highest order line that each customer has had so far."""
        wanted, layout = self._side.table.select(), arrow_schema(ORDER_LINES)
        if self._side.is_ours:
            yield from self._backend.read_batches(self._connection, wanted, layout)

    def converted(self, rows: pa.Table) -> pa.Table:
        """Our rows in the table's own types. Stops at a value that the table cannot hold."""
        for name in rows.column_names:
            if name in self._kinds:
                values = self._convert(name, to_array(rows[name]))
                self._check_lost(name, rows, values)
                rows = rows.set_column(rows.column_names.index(name), name, values)
        return rows

    def comparable(self, rows: pa.Table) -> pa.Table:
        """Rows in the table's types, in ours, and without padding."""
        for name in COMPARED:
            values = to_array(rows[name])
            if _OURS.field(name).type == TEXT:
                values = parse_code(values.cast(TEXT))
            elif values.type == TEXT:
                values = self._stored_days(name, values.fill_null(""))
            rows = rows.set_column(
                rows.column_names.index(name), name, values.cast(_OURS.field(name).type)
            )
        return rows

    def _stored_days(self, name: str, text: pa.Array) -> pa.Array:
        """A date that was read the wrong way round would be recorded as a change."""
        for other in text.filter(pc.match_substring_regex(text, r"^\s*\d\d?\D"))[:1].to_pylist():
            raise DataError(
                f"{self.table.fullname} holds {name} as text such as {excerpt(other)}. Make it a "
                "date column, or spell it year-month-day."
            )
        return parse_moments(text, day_first=False).day

    def _adopt(self, schema: str, table: str) -> None:
        live, columns = live_columns(self._connection, schema, table), []
        for field in _OURS:
            name = find_column(field.name, live)
            if not name or live[name].kind not in _TAKEN_BY[field.type]:
                fault = (
                    f"its {name} is of type {live[name].type}"
                    if name
                    else f"it has no {field.name}"
                )
                raise DataError(
                    f"{schema}.{table} cannot take the history: {fault}. Change that, or set "
                    "CW_SCHEMA to another schema to run beside it."
                )
            kind, length = live[name].kind, live[name].length
            self._kinds[field.name], self._lengths[field.name] = kind, length
            type = self._backend.sql_type(Traits(kind, length=length))
            columns.append(sa.Column(name, type, key=field.name, quote=True))
        self.table = sa.Table(table, sa.MetaData(), *columns, schema=schema, quote=True)
        self.numbers_itself = not self.is_ours and self._backend.is_identity(
            self._connection, self.table, self.table.c.CustomerKey.name
        )

    def _convert(self, name: str, values: pa.Array) -> pa.Array:
        if values.type == TEXT and self._kinds[name] == BIGINT:
            return parse_bigint(values.fill_null(""))
        return values.cast(self._kinds[name])

    def _check_lost(self, name: str, rows: pa.Table, values: pa.Array) -> None:
        lost, holds = pc.and_(rows[name].is_valid(), values.is_null()), "whole numbers"
        if values.type == TEXT and (most := self._lengths.get(name)):
            lost, holds = pc.greater(pc.utf8_length(values), most), f"{most:,} characters"
        for row in rows.filter(lost).slice(0, 1).to_pylist():
            raise DataError(
                f"{row[SOURCE]}, row {row[ROW]:,}: {name} is {excerpt(str(row[name]))}, and that "
                f"column of {self.table.fullname} holds {holds}. Mend it, or widen the column."
            )
