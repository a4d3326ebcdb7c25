"""The stand-in's indexes, grants, renaming and views, of which DuckDB has none or its own kind."""

import re

from crime_weather_tests.servers import tds, tsql

_NAME = r'(?:\[[^\]]*\]|"[^"]*"|[\w.])+'


def answer(database, text):
    """Return the reply to a statement about the catalog, or None if it is not one."""
    for pattern, handler in _HANDLERS.items():
        if match := re.search(pattern, text, re.DOTALL):
            return handler(database, *match.groups())
    return None


def _key(table):
    return _bare(tsql.table_name(table)).lower()


def _bare(name):
    return re.sub(r'[\[\]"]', "", name)


def _note(database, table, kind, *details):
    database.fetch("INSERT INTO main.notes VALUES (?, ?, ?)", [_key(table), kind, details])
    return tds.done()


def _create_index(database, kind, table, column):
    (described,) = (
        c
        for c in database.columns(tsql.table_name(table))
        if c.name.lower() == _bare(column).lower()
    )
    if described.size == 0xFFFF:
        raise tsql.ServerError(1919, f"{column} is of a type that is invalid as a key.")
    clustered = "FROM main.notes WHERE owner = ? AND kind = 'index' AND details[2] = '1'"
    if kind == "CLUSTERED " and database.fetch(f"SELECT 1 {clustered}", [_key(table)]):
        raise tsql.ServerError(1902, "Cannot create more than one clustered index.")
    return _note(database, table, "index", _bare(column), "1" if kind == "CLUSTERED " else "2")


def _indexes(database, table):
    return database.query(
        "SELECT details[1], details[2]::int FROM main.notes WHERE owner = ? AND kind = 'index'",
        [_key(table)],
    )


def _grant(database, verb, right, table, column, grantee, option):
    state = "GRANT_WITH_GRANT_OPTION" if option else verb
    return _note(database, table, "grant", state, right, column and _bare(column), _bare(grantee))


def _grants(database, table):
    return database.query(
        "SELECT details[1], details[2], details[3], details[4] FROM main.notes "
        "WHERE owner = ? AND kind = 'grant'",
        [_key(table)],
    )


def _rename(database, old, new):
    """A table keeps its indexes and grants. Views go on naming what now has the old name."""
    database.fetch(f'ALTER TABLE {tsql.table_name(old)} RENAME TO "{new}"')
    renamed = f"{_key(old).rpartition('.')[0]}.{new.lower()}"
    database.fetch("UPDATE main.notes SET owner = ? WHERE owner = ?", [renamed, _key(old)])
    return tds.done()


def _drop(database, statement, table):
    if database.fetch("SELECT 1 FROM main.notes WHERE owner = ?", [_key(table)]):
        database.fetch("DELETE FROM main.notes WHERE owner = ?", [_key(table)])
    return database.execute(statement)


def _views(database, table):
    return database.query(
        "SELECT schema_name, view_name, 0 FROM duckdb_views() "
        "WHERE NOT internal AND contains(lower(sql), lower(?))",
        [table],
    )


def _refresh_view(database, view):
    named = "SELECT sql FROM duckdb_views() WHERE lower(schema_name || '.' || view_name) = ?"
    ((statement,),) = database.fetch(named, [_key(view)])
    database.fetch(statement.replace("CREATE", "CREATE OR REPLACE", 1))
    return tds.done()


_HANDLERS = {
    rf"^CREATE (\w*CLUSTERED )?INDEX {_NAME} ON ({_NAME}) \(({_NAME})\)": _create_index,
    r"FROM sys.indexes .*OBJECT_ID\(N'(.*)'\)": _indexes,
    rf"^(GRANT|DENY) (\w+) ON ({_NAME}) (?:\((.*)\) )?TO ({_NAME})( WITH GRANT OPTION)?": _grant,
    r"FROM sys.database_permissions .*OBJECT_ID\(N'(.*)'\)": _grants,
    r"^EXEC sp_rename N'(.*)', N'(.*)', 'OBJECT'": _rename,
    rf"^\s*(DROP TABLE (?:IF EXISTS )?({_NAME}))": _drop,
    r"FROM sys.views .*LOWER\(N'(.*)'\)": _views,
    r"^EXEC sp_refreshview N'(.*)'": _refresh_view,
    r"FROM sys.foreign_keys": lambda database: database.query("SELECT 'none' LIMIT 0"),
    r"IS_ROLEMEMBER": lambda database: database.query("SELECT 1"),
}
