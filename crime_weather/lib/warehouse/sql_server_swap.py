"""Replace a table in SQL Server, where a view knows it by name but remembers its columns."""

from collections.abc import Collection

import sqlalchemy as sa

from crime_weather.lib.progress import log
from crime_weather.lib.warehouse.catalog import find_column
from crime_weather.lib.warehouse.swap import Swap
from crime_weather.lib.wording import some_of

# By their text: what is recorded of a view's tables is lost when one is dropped and made anew,
# or takes more rights to read.
_VIEWS = """
SELECT SCHEMA_NAME(v.schema_id), v.name, m.is_schema_bound
FROM sys.views v JOIN sys.sql_modules m ON m.object_id = v.object_id
WHERE CHARINDEX(LOWER(:name), LOWER(m.definition)) > 0
"""
_FOREIGN_KEYS = """
SELECT name FROM sys.foreign_keys
WHERE referenced_object_id = OBJECT_ID(:quoted) AND parent_object_id <> referenced_object_id
"""
_GRANTS = """
SELECT state_desc, permission_name, COL_NAME(major_id, minor_id), USER_NAME(grantee_principal_id)
FROM sys.database_permissions WHERE class = 1 AND major_id = OBJECT_ID(:quoted) ORDER BY minor_id
"""
_RENAME = sa.text("EXEC sp_rename :old, :new, 'OBJECT'")


class SqlServerSwap(Swap):
    def obstacles(self) -> list[str]:
        return [f"the foreign key {name}" for (name,) in self.ask(_FOREIGN_KEYS)]

    def views(self) -> dict[str, str]:
        return {
            f"{schema}.{name}": "EXEC sp_refreshview N'{}'".format(
                self.qualified(name, schema).replace("'", "''")
            )
            for schema, name, is_bound in self.ask(_VIEWS)
            if not is_bound
        }

    def grants(self, columns: Collection[str]) -> list[str]:
        if not self.ask("SELECT IS_ROLEMEMBER('db_owner')")[0][0]:
            log.warning(
                f"This login is not in db_owner, so it may not see all grants and views on "
                f"{self.table.fullname}. Check them on the new table."
            )
        return [
            f"{state.partition('_')[0]} {right} ON {self.name} "
            f"{f'({self.quote(column)}) ' if column else ''}TO {self.quote(grantee)}"
            f"{' WITH GRANT OPTION' if state == 'GRANT_WITH_GRANT_OPTION' else ''}"
            for state, right, column, grantee in self.ask(_GRANTS)
            if not column or find_column(column, columns)
        ]

    def rename(self, old: str, new: str) -> None:
        bound = [f"{schema}.{name}" for schema, name, is_bound in self.ask(_VIEWS) if is_bound]
        try:
            self.connection.execute(_RENAME, {"old": self.qualified(old), "new": str(new)})
        except sa.exc.DBAPIError as error:
            if not bound:
                raise
            cause = f"it has the schema-bound view {some_of(bound, 20)}"
            raise self.refusal(f"{cause} ({self.lasting_cause(error)})") from None
