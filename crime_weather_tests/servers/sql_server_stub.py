"""A stand-in for SQL Server: the real wire protocol in front, and DuckDB behind.

It proves what the real drivers send and how errors are handled. It says nothing of SQL Server's
own locks, rights or speed. It runs in a process of its own, since `bulk_copy` holds the GIL.
"""

import json
import re
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import duckdb
import sqlglot

from crime_weather_tests.servers import sql_server_catalog, tds, tsql

PASSWORD, TOKEN, DATABASE = "mssql-secret-9182", "made-up-token-4471", "warehouse"
# Faults that are not error numbers.
HANG_UP, LOSE_A_ROW = "hang up", "lose a row"

_CANNED = {
    r"select @@version": "Microsoft SQL Server 2022 (RTM) - 16.0.1000.6 (X64)",
    r"SELECT (schema_name|db_name)\(\)": "dbo",
    r"SELECT name FROM sys.system_views": "dm_exec_sessions",
    r"\s*SELECT CASE transaction_isolation_level": "READ COMMITTED",
    r"SELECT 1 FROM fn_listextendedproperty": "1",
}
_NO_DATABASE = (4060, "Cannot open database requested by the login. The login failed.", 11)
_LOGIN_FAILED = (18456, "Login failed for user.", 14)


class Session(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.database, self.holds_lock = tsql.Connection(self.server.database), False
        self.prepared = []
        self.channel = channel = tds.Channel(self.request)
        with closing(self.database), suppress(OSError):
            try:
                channel.send(
                    tds.prelogin_reply(channel.receive()[1], encrypts=bool(self.server.tls))
                )
                if self.server.tls:
                    channel.start_tls(self.server.tls)
                while True:
                    channel.send(self.answer(*self.receive()))
            finally:
                self.transact("ROLLBACK")

    def receive(self):
        return self.channel.receive()

    def answer(self, kind, payload):
        if kind == tds.ATTENTION:
            return tds.done(status=0x20)
        if kind == tds.LOGIN:
            return self.run("-- login", lambda _: self.log_in(tds.read_login(payload)))
        if kind == tds.BULK:
            return self.run("-- bulk rows", lambda fault: self.load(payload, fault == LOSE_A_ROW))
        if kind == tds.TRANSACTION:
            verbs = tds.transaction_verbs(payload)
            return self.run(f"{verbs[0]} TRAN", lambda _: self.transact(*verbs))
        if kind == tds.RPC:
            return self.call(*tds.read_call(payload))
        text = tds.batch_text(payload)
        return self.run(text, lambda _: self.execute(text))

    def run(self, request, work):
        """Log a request, and answer it or give the fault that is due."""
        fault = self.server.note(request)
        if fault == HANG_UP:
            raise ConnectionError
        if isinstance(fault, int):
            return tds.error((fault, "An injected fault", 16))
        try:
            return work(fault)
        except tsql.ServerError as error:
            return tds.error((*error.args, 16))
        except (duckdb.Error, sqlglot.errors.SqlglotError) as error:
            return tds.error((50000, f"{error} in: {request}", 16))

    def log_in(self, login):
        if login.token:
            self.server.note(f"-- token {login.token}")
        if login.password != PASSWORD and login.token != TOKEN:
            return tds.error(_LOGIN_FAILED)
        if login.database != DATABASE:
            return tds.error(_NO_DATABASE, _LOGIN_FAILED)
        route = self.server.folder / "redirect"
        self.channel.packet_size = login.packet_size
        return tds.login_reply(login, route.exists() and json.loads(route.read_text()))

    def call(self, procedure, arguments):
        if procedure == tds.UNPREPARE:
            return tds.call_reply(tds.done())
        if procedure == tds.PREPARE:
            self.prepared.append(arguments[2])
            return tds.call_reply(tds.done(), len(self.prepared))
        handle = None
        if procedure == tds.PREPARE_AND_EXECUTE:
            _, _, text, *values = arguments
            self.prepared.append(text)
            handle = len(self.prepared)
        elif procedure == tds.EXECUTE:
            text, values = self.prepared[arguments[0] - 1], arguments[1:]
        elif procedure == tds.EXECUTE_SQL:
            text, values = arguments[0], arguments[2:]
        else:
            return tds.call_reply(tds.error((2812, f"Could not find {procedure}.", 16)))
        try:
            text = tsql.with_arguments(text, values)
        except tsql.ServerError as error:
            return tds.call_reply(tds.error((*error.args, 16)))
        return tds.call_reply(self.run(text, lambda _: self.execute(text)), handle)

    def load(self, payload, skip):
        rows = tds.bulk_rows(payload)[skip:]
        if rows:
            columns = [list(column) for column in zip(*rows, strict=True)]
            values = ", ".join("unnest(?)" for _ in columns)
            self.database.fetch(f"INSERT INTO {self.bulk_table} SELECT {values}", columns)
        return tds.done(len(rows))

    def execute(self, text):
        query = self.database.query
        for pattern, answer in _CANNED.items():
            if re.match(pattern, text):
                return query("SELECT ?", [answer])
        if reply := sql_server_catalog.answer(self.database, text):
            return reply
        if "'ServiceObjective'" in text:
            tier = self.server.folder / "tier"
            return query("SELECT ?::text", [tier.read_text() if tier.exists() else None])
        if match := re.match(r"(BEGIN|COMMIT|ROLLBACK) TRAN", text):
            self.transact(match[1])
        elif match := re.search(r"sp_getapplock.*@LockTimeout = (\d+)", text):
            self.holds_lock = self.server.lock.acquire(timeout=int(match[1]) / 1000)
            return query("SELECT ?", [0 if self.holds_lock else -1])
        elif "sys.columns" in text and (match := re.search(r"#(incoming\w+)", text)):
            # pymssql 2.4 and 2.6 ask for a table's columns under different names.
            return query(
                "SELECT column_index AS column_id, column_id AS position, false AS is_identity, "
                "if(data_type = 'VARCHAR', 'nvarchar', "
                "lower(data_type.replace('TIMESTAMP', 'datetime2').replace('BLOB', 'varbinary'))) "
                "AS type_name, type_name AS system_type_name, 0 AS scale "
                "FROM duckdb_columns() WHERE table_name = ?",
                [match[1]],
            )
        elif match := re.match(r"SET FMTONLY ON select \* from #(\w+)", text):
            self.bulk_table = match[1]
            return tds.result(self.database.columns(match[1]), [])
        elif match := re.search(r"sp_tablecollations_100 N'(.*)'", text):
            self.bulk_table = tsql.table_name(match[1])
            columns = self.database.columns(self.bulk_table)
            collations = "SELECT 1 AS colid, 'a' AS name, 'a'::blob, 'a' AS collation_100 LIMIT 0"
            return tds.joined(query("SELECT 0"), tds.result(columns, []), query(collations))
        elif match := re.match(r"(?i)INSERT BULK (\[\S+)", text):
            self.bulk_table = tsql.table_name(match[1])
        elif match := re.match(
            r"execute sp_addext\w+ '\w+', N('.*'), 'schema', (.*), 'table', (.*)", text
        ):
            name = tsql.table_name(f"{match[2]}.{match[3]}")
            self.database.fetch(f"COMMENT ON TABLE {name} IS {match[1]}")
        elif "FROM sys.objects" in text:
            schema = re.search(r"sys.schemas.name = \D*?N('\w+')", text)[1]
            name = re.search(r"sys.objects.name IN \(.*?N('.*')", text)[1]
            columns = (
                "table_name, comment" if "extended_properties" in text else "table_name AS name"
            )
            where = f"lower(schema_name) = lower({schema}) AND lower(table_name) = lower({name})"
            return query(f"SELECT {columns} FROM duckdb_tables() WHERE {where}")
        elif not re.match(r"(?i)\s*(SET|USE|INSERT BULK) ", text):
            return self.database.execute(text)
        return tds.done()

    def transact(self, *verbs):
        for verb in verbs:
            self.database.transact(verb)
            if self.holds_lock and verb != "BEGIN":
                self.holds_lock = False
                self.server.lock.release()
        return tds.transaction_reply(verbs)


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, folder, session=Session):
        super().__init__(("127.0.0.1", 0), session)
        self.folder, self.lock, self.tls = folder, threading.Lock(), None
        self.database = tsql.Database()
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
        self.url = f"mssql+pymssql://loader:{PASSWORD}@127.0.0.1:{port}/{DATABASE}"
        self.port = port

    def redirect(self, host, port):
        """Send each login on to another server, as Azure SQL does with clients inside Azure."""
        (self._folder / "redirect").write_text(json.dumps([host, port]))

    def set_tier(self, name):
        (self._folder / "tier").write_text(name)

    def inject(self, pattern, fault, times=1):
        for number in range(times):
            (self._folder / f"fault-{hash(pattern)}-{number}").write_text(
                json.dumps([pattern, fault])
            )

    @property
    def faults_due(self):
        return list(self._folder.glob("fault-*"))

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


@contextmanager
def browser(instance, port):
    """Play SQL Server Browser (MC-SQLR), which tells a client the port of a named instance."""
    text = f"ServerName;STUB;InstanceName;{instance};IsClustered;No;Version;16.0;tcp;{port};;"

    class Lookup(socketserver.DatagramRequestHandler):
        def handle(self):
            self.wfile.write(b"\5" + len(text).to_bytes(2, "little") + text.encode())

    with socketserver.UDPServer(("127.0.0.1", 1434), Lookup) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


if __name__ == "__main__":
    Server(Path(sys.argv[1])).announce_and_serve()
