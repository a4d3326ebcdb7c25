"""Creates the database's tables from their schemas, and never changes one that is not ours."""

from datetime import UTC, datetime

import sqlalchemy as sa
from sqlalchemy.schema import CreateColumn, CreateSchema, CreateTable, DropTable, SetTableComment

from crime_weather.errors import Stop
from crime_weather.progress import log
from crime_weather.schemas.columns import Schema, traits
from crime_weather.warehouse.backend import Backend

# In the table's comment. It goes when Data Factory drops the table and makes it anew.
OUR_MARK = "Published by crime-weather."

_COLUMNS = sa.text(
    "SELECT COLUMN_NAME FROM INFORMATION_SCHEMA.COLUMNS "
    "WHERE TABLE_SCHEMA = :schema AND TABLE_NAME = :name ORDER BY ORDINAL_POSITION"
)
_SCHEMAS = sa.text("SELECT 1 FROM INFORMATION_SCHEMA.SCHEMATA WHERE SCHEMA_NAME = :schema")


def sql_table(schema: Schema, backend: Backend) -> sa.Table:
    columns = (
        sa.Column(name, backend.sql_type(traits(column)), nullable=column.nullable, quote=True)
        for name, column in schema.columns.items()
    )
    comment = f"{schema.description} {OUR_MARK}"
    return sa.Table(
        str(schema.name),
        sa.MetaData(),
        *columns,
        schema=backend.settings.database_schema,
        comment=comment,
        quote=True,
    )


class LiveTable:
    """A table as the database has it. Nothing changes until `bring_up_to_date`."""

    def __init__(self, connection: sa.Connection, table: sa.Table, take_over: bool) -> None:
        self._connection, self.table = connection, table
        self._names = {"schema": table.schema, "name": table.name}
        self._columns = columns = connection.scalars(_COLUMNS, self._names).all()
        self.exists = bool(columns)
        self.is_ours = self.exists and OUR_MARK in self._comment()
        self.lacking = [column for column in table.columns if column.name not in columns]
        if self.exists and not self.is_ours and not take_over:
            raise Stop(
                f"{table.fullname} exists, and this pipeline did not create it (its comment lacks "
                f'"{OUR_MARK}"). Set CW_SCHEMA to another schema to run beside it, or '
                "CW_TAKE_OVER=1 for one run to keep a copy of it and replace it."
            )

    def bring_up_to_date(self) -> None:
        if not self.is_ours:
            if self.exists:
                self._set_aside()
            self._create()
            return
        for column in self.lacking:
            # Nullable, since the rows that are there have no value for it.
            added = sa.Column(column.name, column.type, quote=True)
            definition = CreateColumn(sa.Table(self.table.name, sa.MetaData(), added).c[0])
            name = self._connection.dialect.identifier_preparer.format_table(self.table)
            self._connection.exec_driver_sql(
                f"ALTER TABLE {name} ADD {definition.compile(self._connection)}"
            )

    def _comment(self) -> str:
        inspector = sa.inspect(self._connection)
        return inspector.get_table_comment(self.table.name, self.table.schema)["text"] or ""

    def _create(self) -> None:
        if not self._connection.scalar(_SCHEMAS, self._names):
            self._connection.execute(CreateSchema(str(self.table.schema)))
        self._connection.execute(CreateTable(self.table))
        self._connection.execute(SetTableComment(self.table))

    def _set_aside(self) -> None:
        name = f"{self.table.name}_before_{datetime.now(UTC):%Y%m%d_%H%M%S}"
        columns = (sa.column(sa.quoted_name(name, True), sa.Text) for name in self._columns)
        everything = sa.select(*columns).select_from(self.table)
        self._connection.execute(everything.into(name, schema=self.table.schema))
        self._connection.execute(DropTable(self.table))
        log.warning(f"Taking over {self.table.fullname}. Its rows are kept in {name}.")
