"""Create the database's tables from their schemas, and never change one that is not ours."""

from datetime import UTC, datetime

import sqlalchemy as sa
from sqlalchemy.schema import CreateColumn, CreateSchema, CreateTable, DropTable, SetTableComment

from crime_weather.lib.errors import DataError
from crime_weather.lib.progress import log
from crime_weather.lib.schema import Schema, table_traits, traits
from crime_weather.lib.warehouse.backend import Backend
from crime_weather.lib.warehouse.catalog import kind_of, live_columns

# In the table's comment. It goes when Data Factory drops the table and makes it anew.
OUR_MARK = "Published by crime-weather."
# Only a table with this mark as well ever loses a column or has one retyped.
OPEN_MARK = "Its columns follow its sources."

_SCHEMAS = sa.text("SELECT 1 FROM INFORMATION_SCHEMA.SCHEMATA WHERE SCHEMA_NAME = :schema")


def sql_table(schema: Schema, backend: Backend) -> sa.Table:
    columns = (
        sa.Column(
            name,
            backend.sql_type(traits(column)),
            nullable=column.nullable,
            quote=True,
            info={"uncompressed": traits(column).uncompressed},
        )
        for name, column in schema.columns.items()
    )
    declared = table_traits(schema)
    marks = f"{OUR_MARK} {OPEN_MARK}" if declared.keep_extra_columns else OUR_MARK
    moves = declared.database_schema == "dbo"
    return sa.Table(
        str(schema.name),
        sa.MetaData(),
        *columns,
        schema=backend.settings.database_schema if moves else declared.database_schema,
        comment=f"{schema.description} {marks}",
        quote=True,
        info={"backend": backend, "indexes": declared.indexes or (schema.unique or [])[:1]},
    )


class LiveTable:
    """A table as the database has it. Nothing changes until `bring_up_to_date`."""

    def __init__(self, connection: sa.Connection, table: sa.Table, take_over: bool) -> None:
        self._connection, self.table = connection, table
        self._backend: Backend = table.info["backend"]
        self.types = live_columns(connection, str(table.schema), table.name)
        self.exists = bool(self.types)
        comment, is_open = self._comment() if self.exists else "", OPEN_MARK in str(table.comment)
        self.is_ours = OUR_MARK in comment and (OPEN_MARK in comment) == is_open
        kinds = {c.name: kind_of(c.type.compile(connection.dialect)) for c in table.columns}
        self.surplus = [n for n, c in self.types.items() if is_open and c.kind != kinds.get(n)]
        kept = self.types.keys() - self.surplus
        self.lacking = [column for column in table.columns if column.name not in kept]
        # The name under which somebody else's table is kept once it is taken over.
        self.kept_as = ""
        if self.exists and not self.is_ours:
            self.kept_as = f"{table.name}_before_{datetime.now(UTC):%Y%m%d_%H%M%S}"
        if self.kept_as and not take_over:
            beside = (
                "Name another table in the mapping"
                if is_open
                else "Set CW_SCHEMA to another schema"
            )
            raise DataError(
                f"{table.fullname} exists, and this pipeline did not create it for this data (its "
                f"comment does not say so). {beside} to run beside it, or set "
                "CW_TAKE_OVER=1 for one run to rename it and take its place."
            )

    def bring_up_to_date(self, indexes: bool = True) -> None:
        """Create, take over or alter the table. A long load is quicker with its indexes after."""
        if self.kept_as:
            self._backend.swap(self._connection, self.table).take_over(self.kept_as, self._create)
            log.warning(f"Taking over {self.table.fullname}. The old table is {self.kept_as}.")
        elif not self.exists:
            self._create()
        elif len(self.surplus) == len(self.types):
            self._connection.execute(DropTable(self.table))
            self._create()
        else:
            self._alter()
        if indexes:
            self.add_indexes()

    def add_indexes(self) -> None:
        if columns := self.table.info["indexes"]:
            self._backend.add_indexes(self._connection, self.table, columns)

    def _alter(self) -> None:
        preparer = self._connection.dialect.identifier_preparer
        changes = [f"DROP COLUMN {preparer.quote_identifier(name)}" for name in self.surplus]
        for column in self.lacking:
            # Nullable, since the rows that are there have no value for it.
            added = sa.Column(column.name, column.type, quote=True)
            definition = CreateColumn(sa.Table(self.table.name, sa.MetaData(), added).c[0])
            changes.append(f"ADD {definition.compile(self._connection)}")
        for change in changes:
            name = preparer.format_table(self.table)
            self._connection.exec_driver_sql(f"ALTER TABLE {name} {change}")

    def _comment(self) -> str:
        inspector = sa.inspect(self._connection)
        # As plain text: a quoted name is not found where the server spells it in another case.
        return inspector.get_table_comment(str(self.table.name), self.table.schema)["text"] or ""

    def _create(self) -> None:
        if not self._connection.scalar(_SCHEMAS, {"schema": self.table.schema}):
            self._connection.execute(CreateSchema(str(self.table.schema)))
        self._connection.execute(CreateTable(self.table))
        self._connection.execute(SetTableComment(self.table))
