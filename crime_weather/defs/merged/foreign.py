"""Read a merged table that something else has made, in which any column may be text."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import sqlalchemy as sa

from crime_weather.defs.merged.schema import MERGED
from crime_weather.lib.cleaning.dates import parse_moments
from crime_weather.lib.cleaning.values import PARSERS, per_distinct
from crime_weather.lib.frames import to_array
from crime_weather.lib.schema import DATE, TEXT, TIME, TIMESTAMP, arrow_schema
from crime_weather.lib.warehouse.backend import Backend
from crime_weather.lib.warehouse.catalog import find_column, live_columns

LAYOUT = arrow_schema(MERGED)


class ForeignTable:
    def __init__(self, connection: sa.Connection, backend: Backend, schema: str, name: str) -> None:
        self._connection, self._backend = connection, backend
        self.live = live_columns(connection, schema, name)
        # Its own name for each of our columns that it has.
        found = {ours: find_column(ours, self.live) for ours in LAYOUT.names}
        self.names = {ours: own for ours, own in found.items() if own}
        columns = (sa.Column[object](own, key=ours, quote=True) for ours, own in self.names.items())
        self.table = sa.Table(name, sa.MetaData(), *columns, schema=schema, quote=True)

    def text(self, names: Sequence[str]) -> Iterator[pa.Table]:
        """Yield these columns as text, in which a null is empty."""
        query = sa.select(*(self.table.c[name] for name in names))
        layout = pa.schema(dict.fromkeys(names, TEXT))
        for rows in self._backend.scan(self._connection, query, layout):
            yield pa.table([column.fill_null("") for column in rows.columns], schema=layout)

    def values(self, names: Sequence[str]) -> pa.Table:
        """Return these columns in our types. What cannot be read as that is null."""
        layout = pa.schema(LAYOUT.field(name) for name in names)
        batches = (
            pa.table([typed(name, rows[name]) for name in names], schema=layout)
            for rows in self.text(names)
        )
        return pa.concat_tables([layout.empty_table(), *batches])


def typed(name: str, column: pa.ChunkedArray) -> pa.Array:
    """Parse text as the type of our column of that name."""
    kind, text = LAYOUT.field(name).type, to_array(column)
    if kind == TIME:
        return per_distinct(_parse_times)(text)
    if kind in (DATE, TIMESTAMP):
        moments = parse_moments(text, day_first=False)
        return moments.day if kind == DATE else moments.timestamp
    return PARSERS[kind](text)


def _parse_times(text: pa.Array) -> pa.Array:
    dated = pa.array([f"2000-01-01 {time}" for time in text.to_pylist()], TEXT)
    return parse_moments(dated, day_first=False).time
