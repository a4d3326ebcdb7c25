"""Replace a table in PostgreSQL, where what depends on it would follow it to its new name."""

from collections.abc import Collection

from crime_weather.lib.warehouse.swap import Swap

_TABLE = "CAST(:quoted AS regclass)"
_VIEWS = f"""
SELECT DISTINCT CAST(CAST(v.oid AS regclass) AS text), v.relkind, pg_get_viewdef(v.oid),
    'WITH (' || array_to_string(v.reloptions, ', ') || ')'
FROM pg_depend d JOIN pg_rewrite r ON r.oid = d.objid JOIN pg_class v ON v.oid = r.ev_class
WHERE d.classid = CAST('pg_rewrite' AS regclass) AND d.refobjid = {_TABLE} AND v.oid <> d.refobjid
ORDER BY 1
"""
_OTHERS = f"""
SELECT 'the foreign key ' || conname FROM pg_constraint
WHERE confrelid = {_TABLE} AND conrelid <> confrelid
UNION SELECT 'the ' || pg_describe_object(classid, objid, 0) FROM pg_depend
WHERE classid = CAST('pg_proc' AS regclass) AND refobjid = {_TABLE}
UNION SELECT 'row-level security' FROM pg_class WHERE oid = {_TABLE} AND relrowsecurity
"""
_GRANTS = f"""
SELECT privilege_type, attname, is_grantable,
    CASE grantee WHEN 0 THEN 'PUBLIC' ELSE CAST(CAST(grantee AS regrole) AS text) END
FROM (
    SELECT NULL AS attname, coalesce(relacl, acldefault('r', relowner)) AS acl
    FROM pg_class WHERE oid = {_TABLE}
    UNION ALL SELECT attname, attacl FROM pg_attribute WHERE attrelid = {_TABLE}
) AS lists, aclexplode(acl)
"""


class PostgresSwap(Swap):
    def obstacles(self) -> list[str]:
        views = self.ask(_VIEWS)
        stored = [f"the materialized view {name}" for name, kind, *_ in views if kind != "v"]
        return stored + [name for (name,) in self.ask(_OTHERS)]

    def views(self) -> dict[str, str]:
        return {
            name: f"CREATE OR REPLACE VIEW {name} {options or ''} AS {query}"
            for name, _, query, options in self.ask(_VIEWS)
        }

    def grants(self, columns: Collection[str]) -> list[str]:
        return [
            f"GRANT {right} {f'({self.quote(column)})' if column else ''} ON {self.name} "
            f"TO {grantee}{' WITH GRANT OPTION' if is_grantable else ''}"
            for right, column, is_grantable, grantee in self.ask(_GRANTS)
            if not column or column in columns
        ]
