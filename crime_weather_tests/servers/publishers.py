"""Stand-ins for the city's portal, NOAA and Visual Crossing. The portal's executes its queries."""

import json
import re
import threading
import time
from datetime import date, timedelta
from urllib.parse import parse_qsl, urlsplit

import duckdb
import pyarrow as pa
import pyarrow.csv

from crime_weather_tests.rows import PORTAL_ROW, weather

KEY = "VCSECRETKEY123"
PASSING_FAULTS = [202, 429, 500, 503, "slow", "cut", "cut unannounced", "html", "short", "empty"]


class Publisher:
    def __init__(self):
        self.faults, self.queries, self.rows_sent = [], [], 0
        self.without_column, self._lock = None, threading.Lock()

    def __call__(self, request):
        url = urlsplit(request.path)
        query = dict(parse_qsl(url.query))
        if request.command == "POST":
            query = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        query["token"] = request.headers["X-App-Token"]
        with self._lock:
            self.queries.append({**query, "path": url.path})
            fault = self.faults.pop(0) if self.faults else None
            if isinstance(fault, int):
                return request.reply(fault, f"Refused: {request.path}".encode())
            try:
                rows = self.answer(url.path, query)
            except Refusal as refusal:
                return request.reply(refusal.args[0], refusal.args[1].encode())
        if fault == "slow":
            return time.sleep(1)
        if fault == "html":
            return request.reply(200, b"<html><body>Down for maintenance</body></html>\n")
        rows = rows.slice(0, {"short": len(rows) // 2, "empty": 0}.get(fault))
        rows = rows.drop_columns(
            [name for name in rows.column_names if name == self.without_column]
        )
        self.rows_sent += len(rows)
        body = _as_json(rows) if url.path.endswith(".json") else _as_csv(rows)
        length = {"cut": len(body), "cut unannounced": None}
        if fault in length:
            return request.reply(200, body[:-3], {"Content-Length": length[fault]})
        return request.reply(200, body)


class Refusal(Exception):
    pass


class Portal(Publisher):
    """Its `crimes` table has the API's column names and types."""

    def __init__(self):
        super().__init__()
        self.database = duckdb.connect()
        self.database.execute("CREATE MACRO date_trunc_ymd(moment) AS date_trunc('day', moment)")

    def load(self, download):
        names = [name.lower().replace(" ", "_") for name in PORTAL_ROW]
        self.database.execute(
            "CREATE TABLE crimes AS SELECT * REPLACE (id::BIGINT AS id, "
            "strptime(date, $spelling) AS date, strptime(updated_on, $spelling) AS updated_on) "
            "FROM read_csv($path, all_varchar = true, header = true, names = $names)",
            {"path": str(download), "spelling": "%m/%d/%Y %I:%M:%S %p", "names": names},
        )

    def export(self, path):
        self.database.execute("COPY (FROM crimes ORDER BY id) TO ?", [str(path)])

    def answer(self, path, query):
        if path == "/api/v3/views/ijzp-q8t2/query.json":
            query = _from_soda_3(query)
        elif path != "/resource/ijzp-q8t2.csv":
            raise Refusal(404, "No such data set")
        group = f"GROUP BY {query['$group']}" if "$group" in query else ""
        statement = f"SELECT {query['$select']} FROM crimes WHERE {query['$where']} {group}"
        order = f"ORDER BY {query.get('$order', 'random()')} LIMIT {query.get('$limit', 1000)}"
        try:
            rows = self.database.sql(f"{statement} {order}")
        except duckdb.Error as error:
            raise Refusal(400, json.dumps({"error": True, "message": str(error)})) from None
        spelled = (
            f"strftime({name}, '%Y-%m-%dT%H:%M:%S.000') AS {name}"
            if kind == "TIMESTAMP"
            else f"{name}::TEXT AS {name}"
            for name, kind in zip(rows.columns, rows.types, strict=True)
        )
        return rows.select(", ".join(spelled)).to_arrow_table()


class Weather(Publisher):
    """Both providers. `changes` holds what differs from an ordinary day; None is a missing day."""

    def __init__(self, newest):
        super().__init__()
        self.newest, self.changes, self.quota = newest, {}, 1000

    def answer(self, path, query):
        if path == "/access/services/data/v1":
            return self._noaa(query)
        if query.get("key") != KEY:
            raise Refusal(401, f"No account found with API key '{query.get('key')}'")
        days = self._days(*path.split("/")[-2:], "C" if query.get("unitGroup") == "metric" else "F")
        self.quota -= len(days) * (1 if query.get("include") == "days" else 24)
        if self.quota < 0:
            raise Refusal(429, "You have exceeded the maximum number of daily result records")
        extra = {"snow": "0", "humidity": "50", "windspeed": "9", "icon": "clear-day"}
        return _table([day | extra for day in days], [*weather(), *extra])

    def _noaa(self, query):
        assert (query["dataset"], query["stations"]) == ("daily-summaries", "USW00094846")
        days = self._days(
            query["startDate"], query["endDate"], {"standard": "F", "metric": "C"}[query["units"]]
        )
        names = {
            "DATE": "datetime",
            "NAME": "name",
            "TMAX": "tempmax",
            "TMIN": "tempmin",
            "PRCP": "precip",
        }
        return _table([{new: day[old] for new, old in names.items()} for day in days], names)

    def _days(self, first, last, unit):
        first, last = date.fromisoformat(first), min(date.fromisoformat(last), self.newest)
        days = (first + timedelta(n) for n in range((last - first).days + 1))
        changes = ((day, self.changes.get(day, {})) for day in days)
        return [
            weather(day, **{"unit": unit, **change})
            for day, change in changes
            if change is not None
        ]


def _from_soda_3(request):
    """Return a request's clauses under their names in SODA 2.1."""
    if not request["token"]:
        raise Refusal(403, json.dumps({"error": True, "code": "authentication_required"}))
    clauses = re.fullmatch(
        r"SELECT (?P<select>.+) WHERE (?P<where>.+?)"
        r"( GROUP BY (?P<group>.+?))?( ORDER BY (?P<order>.+))?",
        request["query"],
    )
    size, number = request["page"]["pageSize"], request["page"]["pageNumber"]
    query = {f"${name}": value for name, value in clauses.groupdict().items() if value}
    return query | {"$limit": f"{size} OFFSET {size * (number - 1)}"}


def _as_csv(rows):
    text = pa.BufferOutputStream()
    pyarrow.csv.write_csv(rows, text)
    return text.getvalue().to_pybytes()


def _as_json(rows):
    """Numbers come as text and checkboxes as booleans, and nulls are left out."""
    checkboxes = {"true": True, "false": False}
    records = [
        {name: checkboxes.get(value, value) for name, value in row.items() if value is not None}
        for row in rows.to_pylist()
    ]
    return json.dumps(records).encode()


def _table(rows, names):
    return pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(names, pa.string())))
