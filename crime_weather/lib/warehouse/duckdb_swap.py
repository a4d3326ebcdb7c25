"""Replace a table in DuckDB, which has no grants, and cannot rename a table that has an index."""

from collections.abc import Collection

from crime_weather.lib.warehouse.swap import Swap

_VIEWS = """
SELECT schema_name || '.' || view_name, sql FROM duckdb_views()
WHERE NOT internal AND contains(lower(sql), lower(:name))
"""
_INDEXES = """
SELECT table_name, index_name, is_unique, sql FROM duckdb_indexes() WHERE schema_name = :schema
"""


class DuckDBSwap(Swap):
    def obstacles(self) -> list[str]:
        return []

    def views(self) -> dict[str, str]:
        return {
            name: statement.replace("CREATE", "CREATE OR REPLACE", 1)
            for name, statement in self.ask(_VIEWS)
        }

    def grants(self, columns: Collection[str]) -> list[str]:
        return []

    def rename(self, old: str, new: str) -> None:
        indexes = [rest for table, *rest in self.ask(_INDEXES) if table == old]
        for name, *_ in indexes:
            self.execute(f"DROP INDEX {self.qualified(name)}")
        super().rename(old, new)
        for name, is_unique, statement in indexes:
            keys = statement[statement.index("(", statement.index(" ON ")) :]
            kind = "UNIQUE INDEX" if is_unique else "INDEX"
            self.execute(f"CREATE {kind} {self.quote(name)} ON {self.qualified(new)} {keys}")
