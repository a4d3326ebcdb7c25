"""Ask a publisher for CSV or JSON, and accept only a whole table with the needed columns."""

import csv
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.csv
import requests

from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.retries import is_transient_status
from crime_weather.lib.schema import TEXT
from crime_weather.lib.settings import Settings
from crime_weather.lib.wording import excerpt, some_of

# To connect, and to wait for the next byte.
TIMEOUT_SECONDS = (10, 60)
ATTEMPTS = 6


class Busy(TransientError):
    """The publisher's status says to ask again."""


class Throttled(Busy):
    """The publisher answered 429."""


@dataclass(frozen=True)
class Client:
    """Its errors never quote a URL, which can hold a key."""

    publisher: str
    url: str
    settings: Settings
    remedy_if_refused: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)

    def get(
        self,
        query: Mapping[str, object],
        needed: Sequence[str],
        optional: Sequence[str] = (),
        path: str = "",
    ) -> pa.Table:
        """Ask once, and return the columns as text, in the order asked for."""
        body = self._body(path, query)
        # A cut within the last field leaves a sound row. It would not fall there twice.
        may_be_cut = body and not body.endswith(b"\n") and _header(body)[-1] in (*needed, *optional)
        if may_be_cut and self._body(path, query) != body:
            raise self.fault("sent a table that is cut off")
        return self._table(body, needed, optional)

    def post(self, request: Mapping[str, object], names: Sequence[str]) -> pa.Table:
        """Send JSON once, and return the records that come back as a table of text."""
        try:
            records = json.loads(self._send("POST", json=request), parse_float=str)
        except ValueError:
            raise self.fault("sent a web page, or records that are cut off") from None
        if not isinstance(records, list) or not all(isinstance(row, dict) for row in records):
            raise self.fault("sent a message, not records")
        # A record leaves out its nulls, which a CSV reply has as empty text.
        return pa.table(
            {name: pa.array([_as_text(row.get(name)) for row in records], TEXT) for name in names}
        )

    def fault(self, what: str) -> TransientError:
        return TransientError(f"{self.publisher} {what}.", ATTEMPTS)

    def _send(self, method: str, path: str = "", **content: Any) -> bytes:
        try:
            # A redirect would carry the key or token to wherever it leads.
            reply = requests.request(
                method,
                self.url + path,
                headers=self.headers,
                timeout=TIMEOUT_SECONDS,
                allow_redirects=False,
                **content,
            )
        except requests.RequestException as error:
            raise self.fault(f"did not answer in full ({type(error).__name__})") from None
        if reply.status_code != 200:
            raise self._refusal(reply)
        return reply.content.removeprefix("\ufeff".encode())

    def _body(self, path: str, query: Mapping[str, object]) -> bytes:
        body = self._send("GET", path, params={name: str(value) for name, value in query.items()})
        if body.lstrip().startswith((b"<", b"{", b"[")):
            raise self.fault("sent a web page or a message, not a table")
        if body.count(b'"') % 2:
            raise self.fault("sent a table that is cut off")
        return body

    def _refusal(self, reply: requests.Response) -> DataError:
        status, wait = reply.status_code, reply.headers.get("Retry-After", "")
        said = self.settings.without_secrets(" ".join(reply.text[:2000].split()))
        message = f"{self.publisher} answered {status}{f': {excerpt(said, 200)}' if said else ''}."
        # 202 means that the query is still being worked on.
        if status == 202 or is_transient_status(status):
            kind = Throttled if status == 429 else Busy
            return kind(message, ATTEMPTS, wait_seconds=int(wait) if wait.isdecimal() else 0)
        return DataError(f"{message} {self.remedy_if_refused}" if status in (401, 403) else message)

    def _table(self, body: bytes, needed: Sequence[str], optional: Sequence[str]) -> pa.Table:
        names = [*needed, *optional]
        # A reply without rows need not have all the columns.
        if not body.strip() or (b"\n" not in body.strip() and needed[0] in _header(body)):
            return pa.schema(dict.fromkeys(names, TEXT)).empty_table()
        header = _header(body)
        if lacking := [name for name in needed if name not in header]:
            raise DataError(
                f"{self.publisher} no longer sends the column {some_of(lacking)}. It sends "
                f"{self.settings.without_secrets(excerpt(', '.join(header), 300))}."
            )
        columns = pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, TEXT),
            include_columns=names,
            include_missing_columns=True,
        )
        try:
            lines = pyarrow.csv.ParseOptions(newlines_in_values=True)
            return pyarrow.csv.read_csv(pa.BufferReader(body + b"\n"), None, lines, columns)
        except pa.ArrowInvalid:
            raise self.fault("sent a table that is cut off or garbled") from None


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _header(body: bytes) -> list[str]:
    return next(csv.reader([body.partition(b"\n")[0].decode(errors="replace").rstrip()])) or [""]
