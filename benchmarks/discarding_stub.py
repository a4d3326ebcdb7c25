"""The tests' stand-in for SQL Server. It drops crimes unread, so that the sender is timed."""

import re
import sys
from collections import deque
from pathlib import Path

from crime_weather_tests.servers import sql_server_stub, tds

ROWS_FILE = "rows"


class Discarding(sql_server_stub.Session):
    discarded = ""

    def receive(self):
        packets = self.channel.packets()
        kind, first = next(packets)
        if kind == tds.BULK and self._is_for_crimes():
            deque(packets, maxlen=0)
        return kind, b"".join([first, *(content for _, content in packets)])

    def load(self, payload, skip):
        if not self._is_for_crimes():
            return super().load(payload, skip)
        # On the class, since Microsoft's driver loads through a session of its own.
        Discarding.discarded = re.search(r"incoming_\w+", self.bulk_table)[0]
        return tds.done(1)

    def _is_for_crimes(self):
        return "Weather_Description" in (c.name for c in self.database.columns(self.bulk_table))

    def execute(self, text):
        if text.startswith("INSERT INTO [CrimeWeatherMerged]"):
            return tds.done()
        # The pipeline counts what has arrived, so the stand-in is told what it has not counted.
        counts = rf"(?s)SELECT count\(\*\).*({self.discarded}|CrimeWeatherMerged)"
        if self.discarded and re.match(counts, text):
            rows = int((self.server.folder / ROWS_FILE).read_text())
            return self.database.query("SELECT ?", [rows])
        return super().execute(text)


class Unlogged(sql_server_stub.Server):
    def note(self, text):
        return None


if __name__ == "__main__":
    Unlogged(Path(sys.argv[1]), Discarding).announce_and_serve()
