"""Describe the rows that a run has read, file by file, in the ledger's terms."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.defs.merged.days import day_numbers
from crime_weather.defs.merged.ledger import LAYER, Layer, Piece
from crime_weather.defs.merged.modes import Listed, ListedFile, start_of
from crime_weather.lib.frames import to_array
from crime_weather.lib.parts import Part
from crime_weather.lib.provenance import Provenance
from crime_weather.lib.schema import HASH, INTEGER, ROW, SOURCE
from crime_weather.lib.sources.listing import Connector
from crime_weather.lib.versions import digest

# Rows that a load passes over are in no layer.
NO_LAYER = 0


def listed_source(
    connector: Connector, provenance: Provenance, batches: Iterable[pa.Table], day: str
) -> Listed:
    """Digest each file's cleaned rows, which can change with the settings and the calendar too."""
    sums: defaultdict[str, int] = defaultdict(int)
    days: defaultdict[str, list[np.ndarray]] = defaultdict(list)
    for rows in batches:
        # With the row's number in it, since the later of two equal updates wins.
        numbered = rows[HASH].to_numpy() * (2 * rows[ROW].to_numpy().view(np.uint64) + 1)
        numbers = day_numbers(rows[day])
        for table, own in _runs(to_array(rows[SOURCE])):
            sums[table] += int(numbered[own].sum())
            days[table].append(numbers[own].copy())
    tables_of = defaultdict(list)
    for table, location in provenance.tables.items():
        tables_of[location].append(table)

    (files,) = provenance.files.values()
    listed = []
    for file in files:
        tables = tables_of[file.location]
        content = digest([(table, sums[table] % 2**64) for table in tables]) if tables else None
        own_days = [np.empty(0, np.int32), *(d for table in tables for d in days.pop(table, []))]
        listed.append(ListedFile(file, tables, content, start_of(np.concatenate(own_days))))
    return Listed(
        connector.canonical, listed, connector.covers, connector.span, connector.is_complete
    )


def pieces_of(parts: Sequence[Part], layers: Mapping[str, Layer]) -> list[Piece]:
    """Return all rows of the parts as entries, the superseded ones too."""

    def read(part: Part, columns: Sequence[str]) -> pa.Table:
        rows = part.read([*columns, *[SOURCE] * (LAYER in columns)], masked=False)
        return (with_layers(rows, layers) if LAYER in columns else rows).select(columns)

    return [Piece(len(part.read([HASH], masked=False)), partial(read, part)) for part in parts]


def with_layers(rows: pa.Table, layers: Mapping[str, Layer], name: str = SOURCE) -> pa.Table:
    """Add the number of the layer of the table that each row is from."""
    tables = to_array(rows[name]).dictionary_encode()
    numbers = [layers[t].number if t in layers else NO_LAYER for t in tables.dictionary.to_pylist()]
    return rows.append_column(LAYER, pa.array(numbers, INTEGER).take(tables.indices))


def _runs(sources: pa.Array) -> Iterable[tuple[str, slice]]:
    if not len(sources):
        return []
    sources = sources.dictionary_encode()
    ends = pc.run_end_encode(sources.indices).run_ends.to_pylist()
    return ((sources[a].as_py(), slice(a, b)) for a, b in zip([0, *ends], ends, strict=False))
