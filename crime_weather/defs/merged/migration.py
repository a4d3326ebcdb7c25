"""Start a ledger for a merged table that has none, as format 1 had not."""

from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from crime_weather.defs.merged import weather
from crime_weather.defs.merged.days import day_numbers
from crime_weather.defs.merged.entries import KEY_COLUMNS, keys_of
from crime_weather.defs.merged.incoming import with_layers
from crime_weather.defs.merged.ledger import ENTRY, LAYER, Index, Layer, State, in_layout
from crime_weather.defs.merged.modes import Listed, start_of
from crime_weather.defs.merged.schema import MERGED_ISSUES, WEATHER_COLUMNS
from crime_weather.defs.report.schema import DAILY, DAILY_WEATHER
from crime_weather.lib.dataset import Dataset
from crime_weather.lib.hashing import row_hashes
from crime_weather.lib.progress import log
from crime_weather.lib.schema import HASH, INTEGER, ROW, SOURCE, arrow_schema
from crime_weather.lib.warehouse.loads import files_of

if TYPE_CHECKING:
    from crime_weather.defs.merged.change import MergedChange

UNKNOWN_FILES = "files loaded earlier"


def adopt(
    change: "MergedChange",
    crimes: Dataset,
    readings: Sequence[pa.Table],
    listed_crimes: Listed,
    listed_weather: Listed,
) -> Index:
    """Make an entry of each published row, under the file that still has it, if one does."""
    log.info(f"Starting the ledger of {change.name} from its rows")
    ledger, numbers = change.ledger, count(1)
    loaded = [file.location for file in files_of(change.last_load)] if change.last_load else []

    def attributed(
        listed: Listed,
        keys: np.ndarray,
        days: np.ndarray,
        now: Sequence[tuple[np.ndarray, pa.Table]],
    ) -> tuple[list[Layer], np.ndarray]:
        """Return layers for the stored rows, and the number of each row's layer."""
        own = {location for location in loaded if listed.covers(location)}
        present = [found for found in listed.files if found.file.location in own]
        layers = {
            found.file.location: _layer(next(numbers), found.file.name, found.file.location, listed)
            for found in present
        }
        # A row that no file has now is from a file that has gone, or else from an older version.
        if len(present) < len(own) or not present:
            rest = _layer(next(numbers), UNKNOWN_FILES, "", listed, source_rank=-1)
            rest.address = listed.address if own or not loaded else ""
        else:
            rest = layers[present[0].file.location]
        by_table = {table: layers[f.file.location] for f in present for table in f.tables}
        owners = pd.Series(
            np.concatenate([[0], *(with_layers(rows, by_table)[LAYER] for _, rows in now)]),
            np.concatenate([[-1], *(found for found, _ in now)]),
        )
        owners = owners[owners > 0]
        owners = owners[~owners.index.duplicated(keep="last")]
        owner = owners.reindex(keys, fill_value=rest.number).to_numpy(np.int32)
        used = {layer.number: layer for layer in (*layers.values(), rest)}
        for number, own_days in pd.Series(days).groupby(owner):
            used[number].start = start_of(own_days.to_numpy())
        return list(used.values()), owner

    parts = change.stored.read_published()
    rows = pa.concat_tables([ENTRY.empty_table().select(ENTRY.names[2:-1])] + [
        part.read(ENTRY.names[2:-1]) for part in parts
    ])  # fmt: skip
    read = (part.read([*KEY_COLUMNS, SOURCE]) for part in crimes.parts)
    crime_layers, owner = attributed(
        listed_crimes, keys_of(rows), day_numbers(rows["Date"]), [(keys_of(r), r) for r in read]
    )
    hashes = pa.chunked_array([row_hashes(part.read()) for part in parts], pa.uint64())
    rows = in_layout(_numbered(rows, owner).append_column(HASH, hashes), ENTRY)

    days = _published_weather(change)
    numbered = day_numbers(days["datetime"])
    now = [(day_numbers(found["datetime"]), found) for found in readings]
    weather_layers, owner = attributed(listed_weather, numbered, numbered, now)
    issues = change.transaction.live(MERGED_ISSUES)
    state = State(
        load=change.last_load.load_number if change.last_load else 0,
        crime_layers=crime_layers,
        chunks=ledger.add_entries(pa.Table.from_batches([b]) for b in rows.to_batches(250_000)),
        weather_layers=weather_layers,
        weather=ledger.add(in_layout(_numbered(days, owner), weather.READINGS)),
        issues=ledger.add(_read(change, issues.table.select(), arrow_schema(MERGED_ISSUES)))
        if issues.is_ours
        else None,
    )
    return Index(current=state, next_layer=next(numbers))


def _layer(number: int, name: str, location: str, listed: Listed, source_rank: int = 0) -> Layer:
    return Layer(
        number=number,
        name=name,
        location=location,
        address=listed.address,
        source_rank=source_rank,
        version="",
        digest="unknown",
    )


def _numbered(rows: pa.Table, layers: np.ndarray) -> pa.Table:
    """Add each row's layer. Its place in its file is not known."""
    rows = rows.append_column(LAYER, pa.array(layers, INTEGER))
    return rows.append_column(ROW, pa.repeat(0, len(rows)))


def _published_weather(change: "MergedChange") -> pa.Table:
    """Return each day's weather as the merged table has it, and the daily one if it is there."""
    merged, daily = change.stored.merged, change.transaction.live(DAILY)
    lacking = {column.name for column in merged.lacking}
    names = {own: name for own, name in WEATHER_COLUMNS.items() if name not in lacking}
    query = sa.select(*(merged.table.c[name] for name in names.values())).distinct()
    days = _read(change, query, pa.schema(weather.DAYS.field(name) for name in names))
    # A row that was edited by hand may give its day a second weather.
    days = days.filter(~pd.Index(day_numbers(days["datetime"])).duplicated())
    if daily.is_ours:
        others = [name for name in DAILY_WEATHER if name not in names]
        query = sa.select(daily.table.c.Date, *(daily.table.c[name] for name in others))
        layout = pa.schema(weather.DAYS.field(name) for name in ("datetime", *others))
        days = days.join(_read(change, query, layout), "datetime")
    return days


def _read(
    change: "MergedChange", query: "sa.Select[tuple[object, ...]]", layout: pa.Schema
) -> pa.Table:
    return change.transaction.backend.read(change.transaction.connection, query, layout)
