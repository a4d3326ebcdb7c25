"""What the database remembers of every row that was loaded, and of the file that it came from.

The merged table has no room for that, and a second table as long would slow every load. So it is
kept as blobs: a small entry for each crime, each weather reading whole, and an index of the files.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial

import pyarrow as pa
import sqlalchemy as sa
from pydantic import BaseModel, ValidationError

from crime_weather.defs.merged.schema import LEDGER
from crime_weather.lib.parallel import on_all_cores
from crime_weather.lib.schema import BIGINT, DATE, HASH, INTEGER, KEY, ROW, TEXT, TIMESTAMP
from crime_weather.lib.warehouse.backend import Backend
from crime_weather.lib.warehouse.blobs import Blobs, decode, encode
from crime_weather.lib.warehouse.tables import LiveTable, sql_table

# The number of the layer that a row is from.
LAYER = "_layer"
# All that decides whether a crime is published, and whether it has changed.
ENTRY = pa.schema(
    {
        LAYER: INTEGER,
        ROW: BIGINT,
        "ID": BIGINT,
        "Case Number": TEXT,
        "Date": DATE,
        "Updated On": TIMESTAMP,
        HASH: pa.uint64(),
    }
)
REJECTED_ROW = pa.schema(
    {
        LAYER: INTEGER,
        "source": TEXT,
        "row": BIGINT,
        KEY: TEXT,
        "column": TEXT,
        "value": TEXT,
        "rule": TEXT,
    }
)
CHUNK_ROWS = 250_000


@dataclass(frozen=True)
class Piece:
    """Some entries. `read` gives the columns that it is asked for."""

    rows: int
    read: Callable[[Sequence[str]], pa.Table]


class Layer(BaseModel):
    """A file, an archive's member or a sheet, in one of its versions."""

    number: int
    name: str
    # The file's place, and the source under which it was loaded. A later source's rank is higher.
    location: str
    address: str
    source_rank: int
    version: str
    # Of the whole file's cleaned rows. It is empty once a newer version has been loaded.
    digest: str
    # The day on which the file's rows begin, apart from strays.
    start: date | None = None


class Chunk(BaseModel):
    blob: str
    rows: int
    layers: list[int]


class State(BaseModel):
    """All that the main job's tables follow from. The texts name blobs."""

    # The load that brought it about.
    load: int = 0
    crime_layers: list[Layer] = []
    chunks: list[Chunk] = []
    rejected: str | None = None
    weather_layers: list[Layer] = []
    weather: str | None = None
    forecast: str | None = None
    issues: str | None = None
    # The newest merged date, and the day since which it has been that.
    newest: tuple[date, date] | None = None

    @property
    def blobs(self) -> set[str]:
        tables = (self.rejected, self.weather, self.forecast, self.issues)
        return {*filter(None, tables), *(chunk.blob for chunk in self.chunks)}


class Index(BaseModel):
    current: State = State()
    # The state before the last load that changed a table, and the file versions that it brought.
    previous: State | None = None
    brought: list[tuple[str, str]] = []
    # The file versions that later runs pass over.
    undone: list[tuple[str, str]] = []
    next_layer: int = 1
    # If the last change took the table over: the new name of each table that was in the way.
    taken_over: dict[str, str] = {}


class Ledger:
    def __init__(self, connection: sa.Connection, backend: Backend) -> None:
        live = LiveTable(connection, sql_table(LEDGER, backend), backend.settings.take_over)
        self._blobs = Blobs(connection, live)
        self._stored = self._blobs.read("index") if "index" in self._blobs.names else None
        self._fetched: dict[str, bytes] = {}
        self.exists = self._stored is not None
        try:
            self.index = Index.model_validate_json(self._stored or "{}")
        except ValidationError:
            raise self._blobs.damaged() from None

    def table(self, blob: str | None, layout: pa.Schema) -> pa.Table:
        """Return a stored table in this layout. A column that it lacks is null."""
        rows = decode(self._blobs.read_intact([blob])[blob]) if blob else layout.empty_table()
        return in_layout(rows, layout)

    def entries(self, chunks: Collection[Chunk]) -> list[Piece]:
        """Return the chunks' entries, whose columns are decoded when they are asked for."""
        self._fetched |= self._blobs.read_intact({c.blob for c in chunks} - self._fetched.keys())
        return [Piece(chunk.rows, partial(decode, self._fetched[chunk.blob])) for chunk in chunks]

    def add(self, rows: pa.Table) -> str | None:
        """Store a table, and return its blob's name."""
        return self._blobs.add(encode(rows)) if len(rows) else None

    def add_entries(self, batches: Iterable[pa.Table]) -> list[Chunk]:
        def encoded(entries: pa.Table) -> tuple[pa.Buffer, int, list[int]]:
            return encode(entries), len(entries), entries[LAYER].unique().to_pylist()

        return [
            Chunk(blob=self._blobs.add(content), rows=rows, layers=layers)
            for content, rows, layers in on_all_cores(
                partial(encoded, entries) for entries in _in_chunks(batches)
            )
        ]

    def save(self, index: Index) -> None:
        """Store the index, and delete the blobs that it no longer names."""
        if (content := index.model_dump_json().encode()) != self._stored:
            self._blobs.put("index", content)
        named = {"index", *index.current.blobs, *(index.previous.blobs if index.previous else ())}
        self._blobs.delete(self._blobs.names - named)


def in_layout(rows: pa.Table, layout: pa.Schema) -> pa.Table:
    """Return just these columns, with nulls for those that were declared later."""
    columns = [
        rows[field.name] if field.name in rows.column_names else pa.nulls(len(rows), field.type)
        for field in layout
    ]
    return pa.table(columns, names=layout.names).cast(layout)


def _in_chunks(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    waiting = ENTRY.empty_table()
    for batch in batches:
        waiting = pa.concat_tables([waiting, batch])
        if len(waiting) >= CHUNK_ROWS / 2:
            yield waiting
            waiting = ENTRY.empty_table()
    if len(waiting):
        yield waiting
