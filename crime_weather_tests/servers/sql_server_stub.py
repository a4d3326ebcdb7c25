"""A stand-in for SQL Server: the real wire protocol in front, and DuckDB behind.

It proves what the real pymssql sends and how errors are handled. It says nothing of SQL Server's
own locks, rights or speed. It runs in a process of its own, since `bulk_copy` holds the GIL.
"""

import json
import re
import socketserver
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
import sqlglot
from sqlglot import exp

from crime_weather_tests.servers import tds

PASSWORD = "mssql-secret-9182"
# Faults that are not error numbers.
HANG_UP, LOSE_A_ROW = "hang up", "lose a row"

_CANNED = {
    r"select @@version": "Microsoft SQL Server 2022 (RTM) - 16.0.1000.6 (X64)",
    r"SELECT (schema_name|db_name)\(\)": "dbo",
    r"SELECT name FROM sys.system_views": "dm_exec_sessions",
    r"\s*SELECT CASE transaction_isolation_level": "READ COMMITTED",
    r"SELECT 1 FROM fn_listextendedproperty": "1",
}
_WIRE_TYPES = {
    "BOOLEAN": (tds.BIT, 1),
    "SMALLINT": (tds.INT, 2),
    "INTEGER": (tds.INT, 4),
    "BIGINT": (tds.INT, 8),
    "HUGEINT": (tds.INT, 8),
    "DOUBLE": (tds.FLOAT, 8),
    "DATE": (tds.DATE,),
    "TIME": (tds.TIME,),
    "TIMESTAMP": (tds.DATETIME2,),
    "BLOB": (tds.VARBINARY, tds.UNLIMITED),
}
# Text and quoted names come first, so that only a bare 0x... is captured.
_BINARY_LITERAL = re.compile(r"'[^']*'|\[[^\]]*\]|\b0x([0-9a-fA-F]*)")


class Session(socketserver.BaseRequestHandler):
    def handle(self):
        self.database, self.holds_lock, self.text_sizes = self.server.database.cursor(), False, {}
        channel = tds.Channel(self.request)
        with self.database, suppress(OSError):
            try:
                while True:
                    self.answer(channel, *channel.receive())
            finally:
                self.end_transaction("ROLLBACK")

    def answer(self, channel, kind, payload):
        if kind == tds.PRELOGIN:
            channel.send(tds.prelogin_reply(encrypts=bool(self.server.tls)))
            return self.server.tls and channel.start_tls(self.server.tls)
        if kind == tds.ATTENTION:
            return channel.send(tds.done(status=0x20))
        text = {tds.LOGIN: "-- login", tds.BULK: "-- bulk rows"}.get(kind) or tds.batch_text(
            payload
        )
        fault = self.server.note(text)
        if fault == HANG_UP:
            raise ConnectionError
        if isinstance(fault, int):
            return channel.send(tds.error(fault, "An injected fault"))
        try:
            if kind == tds.BULK:
                return channel.send(self.load(payload, skip=fault == LOSE_A_ROW))
            return channel.send(tds.login_reply() if kind == tds.LOGIN else self.execute(text))
        except (duckdb.Error, sqlglot.errors.SqlglotError) as error:
            return channel.send(tds.error(50000, f"{error} in: {text}"))

    def load(self, payload, skip):
        rows = tds.bulk_rows(payload)[skip:]
        if rows:
            columns = [list(column) for column in zip(*rows, strict=True)]
            values = ", ".join("unnest(?)" for _ in columns)
            self.database.execute(f"INSERT INTO {self.bulk_table} SELECT {values}", columns)
        return tds.done(len(rows))

    def execute(self, text):
        for pattern, answer in _CANNED.items():
            if re.match(pattern, text):
                return self.query("SELECT ?", answer)
        if match := re.match(r"(BEGIN|COMMIT|ROLLBACK) TRAN", text):
            self.end_transaction(match[1])
        elif match := re.search(r"sp_getapplock.*@LockTimeout = (\d+)", text):
            self.holds_lock = self.server.lock.acquire(timeout=int(match[1]) / 1000)
            return self.query("SELECT ?", 0 if self.holds_lock else -1)
        elif "sys.columns" in text and (match := re.search(r"#(incoming\w+)", text)):
            # pymssql 2.4 and 2.6 ask for a table's columns under different names.
            return self.query(
                "SELECT column_index AS column_id, column_id AS position, false AS is_identity, "
                "if(data_type = 'VARCHAR', 'nvarchar', "
                "lower(data_type.replace('TIMESTAMP', 'datetime2').replace('BLOB', 'varbinary'))) "
                "AS type_name, type_name AS system_type_name, 0 AS scale "
                "FROM duckdb_columns() WHERE table_name = ?",
                match[1],
            )
        elif match := re.match(r"SET FMTONLY ON select \* from #(\w+)", text):
            self.bulk_table = match[1]
            self.database.execute(f"SELECT * FROM {match[1]} LIMIT 0")
            return tds.result(self.columns(self.text_sizes[match[1]]), [])
        elif match := re.match(
            r"execute sp_addext\w+ '\w+', N('.*'), 'schema', (.*), 'table', (.*)", text
        ):
            name = exp.to_table(f"{match[2]}.{match[3]}", dialect="tsql").sql("duckdb")
            self.database.execute(f"COMMENT ON TABLE {name} IS {match[1]}")
        elif "FROM sys.objects" in text:
            schema = re.search(r"sys.schemas.name = \D*?N('\w+')", text)[1]
            name = re.search(r"sys.objects.name IN \(.*?N('.*')", text)[1]
            columns = (
                "table_name, comment" if "extended_properties" in text else "table_name AS name"
            )
            where = f"schema_name = {schema} AND table_name = {name}"
            return self.query(f"SELECT {columns} FROM duckdb_tables() WHERE {where}")
        elif not re.match(r"(?i)\s*(SET|USE|INSERT BULK) ", text):
            text, binaries = _lift_binaries(text)
            return self.query(self.translate(text), **binaries)
        return tds.done()

    def translate(self, text):
        # A sequence as the default stands in for an identity.
        text = re.sub(r"COLUMNPROPERTY\(.*'IsIdentity'\)", "0", text)
        statement = sqlglot.parse_one(text, "tsql")
        if isinstance(statement, exp.Create) and (table := statement.find(exp.Table)):
            self.text_sizes[table.name] = {
                column.name: 2 * int(size.name) if size.name.isdigit() else tds.UNLIMITED
                for column in statement.find_all(exp.ColumnDef)
                if column.kind.is_type("nvarchar") and (size := column.kind.expressions[0])
            }
        if isinstance(statement, exp.Update):
            _drop_target_from_sources(statement)
        for kind in statement.find_all(exp.DataType):
            if kind.is_type("bit"):
                kind.set("this", exp.DataType.Type.BOOLEAN)
            elif not kind.is_type("decimal"):
                kind.set("expressions", [])
        return statement.sql("duckdb", comments=False).replace('"#', '"')

    def query(self, statement, *parameters, **named):
        rows = self.database.execute(statement, named or parameters).fetchall()
        if not re.match(r"(?i)\s*(SELECT|WITH)", statement):
            return tds.done(rows[0][0] if rows else None)
        return tds.result(self.columns({}), rows)

    def columns(self, text_sizes):
        def column(name, kind):
            if digits := re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", kind):
                return tds.Column(name, tds.DECIMAL, 17, int(digits[1]), int(digits[2]))
            text = (tds.NVARCHAR, text_sizes.get(name, tds.UNLIMITED))
            return tds.Column(name, *_WIRE_TYPES.get(kind, text))

        return [column(name, str(kind)) for name, kind, *_ in self.database.description]

    def end_transaction(self, verb):
        with suppress(duckdb.TransactionException):
            self.database.execute(verb)
        if self.holds_lock and verb != "BEGIN":
            self.holds_lock = False
            self.server.lock.release()


def _lift_binaries(text):
    """Turn binary literals into parameters, since parsing megabytes of them is slow."""
    binaries = {}

    def lift(match):
        if match[1] is None:
            return match[0]
        name = f"binary_{len(binaries)}"
        binaries[name] = bytes.fromhex(match[1])
        return f"@{name}"

    return _BINARY_LITERAL.sub(lift, text), binaries


def _drop_target_from_sources(update):
    """T-SQL names the updated table again after FROM, which DuckDB takes for a self-join."""
    if source := update.args.get("from_"):
        joins = source.this.args.pop("joins", None) or []
        tables = [source.this, *(join.this for join in joins)]
        first, *others = (table for table in tables if table != update.this)
        first.set("joins", [exp.Join(this=table) for table in others])
        source.set("this", first)


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, folder, session=Session):
        super().__init__(("127.0.0.1", 0), session)
        self.folder, self.lock, self.tls = folder, threading.Lock(), None
        self.database = duckdb.connect()
        self.database.execute("CREATE SCHEMA dbo")
        if (folder / "server.pem").exists():
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.tls.maximum_version = ssl.TLSVersion.TLSv1_2
            self.tls.load_cert_chain(folder / "server.pem")

    def note(self, text):
        """Logs a request, and returns the fault that is due for it."""
        with (self.folder / "requests").open("a") as requests:
            requests.write(json.dumps(re.sub(r"(0x[0-9a-f]{64})[0-9a-f]+", r"\1", text)) + "\n")
        for path in sorted(self.folder.glob("fault-*")):
            pattern, fault = json.loads(path.read_text())
            if re.search(pattern, text):
                path.unlink()
                return fault
        return None

    def announce_and_serve(self):
        print(self.server_address[1], flush=True)
        self.serve_forever()


class Stub:
    """The test's handle on a running stand-in."""

    def __init__(self, folder, port):
        self._folder = folder
        self.url = f"mssql+pymssql://loader:{PASSWORD}@127.0.0.1:{port}/warehouse"

    def inject(self, pattern, fault, times=1):
        for number in range(times):
            (self._folder / f"fault-{hash(pattern)}-{number}").write_text(
                json.dumps([pattern, fault])
            )

    @property
    def requests(self):
        path = self._folder / "requests"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


@contextmanager
def running(folder, module=__name__):
    folder.mkdir(exist_ok=True)
    command = [sys.executable, "-m", module, folder]
    with subprocess.Popen(
        command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE
    ) as process:
        try:
            yield Stub(folder, int(process.stdout.readline()))
        finally:
            process.kill()


if __name__ == "__main__":
    Server(Path(sys.argv[1])).announce_and_serve()
