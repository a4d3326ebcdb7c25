"""Runs T-SQL in DuckDB, with those of SQL Server's rules that the pipeline could break."""

import re
from contextlib import suppress

import duckdb
import sqlglot
from sqlglot import exp

from crime_weather_tests.servers import tds
from crime_weather_tests.servers import tds_types as types

_WIRE_TYPES = {
    "BOOLEAN": (types.BIT, 1),
    "SMALLINT": (types.INT, 2),
    "INTEGER": (types.INT, 4),
    "BIGINT": (types.INT, 8),
    "HUGEINT": (types.INT, 8),
    "DOUBLE": (types.FLOAT, 8),
    "DATE": (types.DATE,),
    "TIME": (types.TIME,),
    "TIMESTAMP": (types.DATETIME2,),
    "BLOB": (types.VARBINARY, types.UNLIMITED),
}
# Text and quoted names come first, so that only what is bare is captured.
_QUOTED = r"'[^']*'|\[[^\]]*\]|"
_TEXT_COLUMN = re.compile(
    r'(?i)(\[[^\]]*\]|"[^"]*"|\w+) (n?varchar(?= ?\()|n?text\b)(?: ?\((\w+)\))?'
)
_LONGEST = {"nvarchar": 4000, "varchar": 8000, "ntext": 2**30 - 1, "text": 2**31 - 1}
# DuckDB forgets a text column's type and length, so they are kept in its comment.
_SET_UP = """
CREATE SCHEMA dbo;
CREATE TABLE main.notes (owner text, kind text, details text[]);
CREATE VIEW main.described_columns AS SELECT * REPLACE (
    coalesce(split_part(column_comment, ' ', 1), data_type) AS data_type,
    split_part(column_comment, ' ', 2)::int AS character_maximum_length
) FROM information_schema.columns;
"""


class ServerError(Exception):
    """Its arguments are the error's number and text."""


class Database:
    def __init__(self):
        self.connection, self.commits = duckdb.connect(), 0
        self.connection.execute(_SET_UP)


class Connection:
    """One session's view of the database, under READ COMMITTED."""

    def __init__(self, database):
        self._database, self._cursor = database, database.connection.cursor()
        self._cursor.execute("SET search_path = 'dbo'")
        self._writes, self._commits_seen = None, 0

    def close(self):
        self._cursor.close()

    def transact(self, verb):
        with suppress(duckdb.TransactionException):
            self._cursor.execute(verb)
        if verb == "COMMIT" and self._writes:
            self._database.commits += 1
        self._writes = [] if verb == "BEGIN" else None
        self._commits_seen = self._database.commits

    def fetch(self, statement, parameters=()):
        """Run a statement in DuckDB's own dialect."""
        # DuckDB reads from a snapshot. To see what others have since committed, start again.
        if self._writes is not None and self._commits_seen != self._database.commits:
            self._commits_seen = self._database.commits
            for earlier in [("ROLLBACK",), ("BEGIN",), *self._writes]:
                self._cursor.execute(*earlier)
        rows = self._cursor.execute(statement, parameters).fetchall()
        if not _reads(statement):
            if self._writes is None:
                self._database.commits += 1
            else:
                self._writes.append((statement, parameters))
        return rows

    def query(self, statement, parameters=()):
        """Run a statement in DuckDB's own dialect, and return the reply to it."""
        rows = self.fetch(statement, parameters)
        if not _reads(statement):
            return tds.done(rows[0][0] if rows else None)
        return tds.result(self._described({}), rows)

    def execute(self, text):
        """Run a statement in T-SQL, and return the reply to it."""
        text, binaries = _lift_binaries(text)
        defines = re.match(r"(?is)\s*(CREATE TABLE|ALTER TABLE .* ADD) ", text)
        comments = _text_columns(text) if defines else {}
        statement = _parse(text)
        reply = self.query(_in_duckdb(statement), binaries)
        for column, comment in comments.items():
            table = _in_duckdb(statement.find(exp.Table))
            self.fetch(f"COMMENT ON COLUMN {table}.\"{column}\" IS '{comment}'")
        return reply

    def columns(self, table):
        """Describe a table's columns as the wire does."""
        lengths = self.fetch(
            "SELECT column_name, 2 * character_maximum_length FROM described_columns "
            "WHERE table_name = ? AND character_maximum_length BETWEEN 1 AND 4000",
            [exp.to_table(table, dialect="duckdb").name],
        )
        self.fetch(f"SELECT * FROM {table} LIMIT 0")
        return self._described(dict(lengths))

    def _described(self, text_sizes):
        def column(name, kind):
            if digits := re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", kind):
                return types.Column(name, types.DECIMAL, 17, int(digits[1]), int(digits[2]))
            text = (types.NVARCHAR, text_sizes.get(name, types.UNLIMITED))
            return types.Column(name, *_WIRE_TYPES.get(kind, text))

        return [column(name, str(kind)) for name, kind, *_ in self._cursor.description]


def table_name(name):
    """Return a T-SQL name as DuckDB spells it."""
    return _in_duckdb(exp.to_table(name, dialect="tsql"))


def with_arguments(text, arguments):
    """Write the arguments of a prepared statement into it."""
    if len(arguments) > 2100:
        raise ServerError(8003, "The incoming request has too many parameters.")
    return re.sub(
        _QUOTED + r"@P(\d+)", lambda m: _literal(arguments[int(m[1]) - 1]) if m[1] else m[0], text
    )


def _literal(value):
    if value is None:
        return "NULL"
    if isinstance(value, bytes):
        return f"0x{value.hex()}"
    if isinstance(value, int | float):
        return repr(value)
    return "N'{}'".format(str(value).replace("'", "''"))


def _reads(statement):
    return re.match(r"(?i)\s*(SELECT|WITH)", statement)


def _text_columns(text):
    """Return the type and length of each text column that a statement defines."""
    columns = {}
    for name, kind, size in _TEXT_COLUMN.findall(text):
        longest = _LONGEST[kind.lower()]
        length = -1 if size.lower() == "max" else int(size or longest)
        if length > longest:
            raise ServerError(2717, f"The size ({size}) given to {name} exceeds {longest}.")
        columns[name.strip('[]"')] = f"{kind.lower()} {length}"
    return columns


def _parse(text):
    # A sequence as the default stands in for an identity.
    text = re.sub(r"COLUMNPROPERTY\(.*'IsIdentity'\)", "0", text)
    statement = sqlglot.parse_one(
        text.replace("INFORMATION_SCHEMA.COLUMNS", "described_columns"), "tsql"
    )
    if "INFORMATION_SCHEMA" in text:
        # Under the default collation, names match in any case.
        for name in list(statement.find_all(exp.National, exp.Literal)):
            if isinstance(name, exp.National) or name.is_string:
                name.replace(exp.Collate(this=name.copy(), expression=exp.var("NOCASE")))
    if isinstance(statement, exp.Update):
        _drop_target_from_sources(statement)
    for kind in statement.find_all(exp.DataType):
        if kind.is_type("bit"):
            kind.set("this", exp.DataType.Type.BOOLEAN)
        elif not kind.is_type("decimal"):
            kind.set("expressions", [])
    return statement


def _in_duckdb(statement):
    return statement.sql("duckdb", comments=False).replace('"#', '"')


def _lift_binaries(text):
    """Turn binary literals into parameters, since parsing megabytes of them is slow."""
    binaries = {}

    def lift(match):
        if match[1] is None:
            return match[0]
        name = f"binary_{len(binaries)}"
        binaries[name] = bytes.fromhex(match[1])
        return f"@{name}"

    return re.sub(_QUOTED + r"\b0x([0-9a-fA-F]*)", lift, text), binaries


def _drop_target_from_sources(update):
    """T-SQL names the updated table again after FROM, which DuckDB takes for a self-join."""
    if source := update.args.get("from_"):
        joins = source.this.args.pop("joins", None) or []
        tables = [source.this, *(join.this for join in joins)]
        first, *others = (table for table in tables if table != update.this)
        first.set("joins", [exp.Join(this=table) for table in others])
        source.set("this", first)
