"""Tell where a crime is, why, and what has lately happened to it."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from crime_weather.defs.merged import weather
from crime_weather.defs.merged.entries import Entries, Side
from crime_weather.defs.merged.ledger import ENTRY, LAYER, REJECTED_ROW, Layer, Ledger, Piece
from crime_weather.defs.merged.modes import ranks_of
from crime_weather.defs.merged.schema import CHANGES, MERGED
from crime_weather.lib.errors import DataError
from crime_weather.lib.parallel import on_all_cores
from crime_weather.lib.schema import KEY, ROW
from crime_weather.lib.warehouse.backend import Backend
from crime_weather.lib.warehouse.loads import Loads
from crime_weather.lib.warehouse.tables import LiveTable, sql_table
from crime_weather.lib.wording import excerpt

_SUPERSEDED_BY = {
    "ID": "another row has its ID, with a later Updated On or later in the input",
    "Case Number": "it has no ID, and a later file or a row with an ID has its case",
}


def explain(connection: sa.Connection, backend: Backend, wanted: str) -> list[str]:
    """Return the lines that tell of an ID or a case number. There are none if it is unknown."""
    ledger, wanted = Ledger(connection, backend), wanted.strip()
    if not ledger.exists:
        name = sql_table(MERGED, backend).fullname
        raise DataError(f"This release has not yet loaded {name}. Run `crime-weather run` first.")
    state, previous = ledger.index.current, ledger.index.previous
    layers = {layer.number: layer for layer in state.crime_layers}
    ids = [int(wanted)] if re.fullmatch(r"\d{1,18}", wanted) else []
    chunks = ledger.entries(state.chunks)
    found = _related(chunks, ids, wanted)

    every = Entries([Piece(len(found), found.select)])
    days = weather.days_of(ledger.table(state.weather, weather.READINGS), state.weather_layers)
    placed = every.place(Side(np.ones(len(found), bool), ranks_of(state.crime_layers), days))
    lines = []
    for at, row in enumerate(found.to_pylist()):
        if row["ID"] in ids or (row["Case Number"] or "").upper() == wanted.upper():
            reasons = [why for name, why in _SUPERSEDED_BY.items() if _marks(placed, name, at)]
            where = (
                "published" if placed.published[at] else f"waiting for weather for {row['Date']}"
            )
            where = f"superseded: {reasons[0]}" if reasons else where
            lines.append((bool(reasons), f"{_named(row)} is {where}.\n  {_origin(row, layers)}"))
            ids += [row["ID"]] if row["ID"] is not None and row["ID"] not in ids else []
    told = [line for _, line in sorted(lines)]
    told += _rejections(ledger.table(state.rejected, REJECTED_ROW), wanted, layers)

    if not lines and previous:
        # Only the last load's entries still have the case numbers of the rows that it removed.
        gone = ledger.entries([chunk for chunk in previous.chunks if chunk not in state.chunks])
        for row in _related(gone, ids, wanted).to_pylist()[:1]:
            told.append(f"{_named(row)} was removed: the files that count no longer have it.")
            ids += [row["ID"]] if row["ID"] is not None and row["ID"] not in ids else []
    changes = list(_changes(connection, backend, ids))
    if changes and not told:
        told.append(f"ID {ids[0]} was removed: the files that count no longer have it.")
    return told + (["Recent changes:", *changes] if changes else [])


def _related(pieces: list[Piece], ids: list[int], case: str) -> pa.Table:
    """Return the entries of a crime, and all that can compete with them."""
    names = list(on_all_cores(partial(piece.read, ["ID", "Case Number"]) for piece in pieces))
    cases, numbers = pa.array({case, case.upper()}), pa.array(ids, pa.int64())

    def matching(piece: Piece, rows: pa.Table) -> pa.Table:
        matches = pc.or_(pc.is_in(rows["ID"], numbers), pc.is_in(rows["Case Number"], cases))
        return piece.read(ENTRY.names).filter(matches) if pc.any(matches).as_py() else none

    none = ENTRY.empty_table()
    for _ in range(2):
        tasks = (partial(matching, *pair) for pair in zip(pieces, names, strict=True))
        found = pa.concat_tables([none, *on_all_cores(tasks)])
        numbers, cases = (found[name].unique().drop_null() for name in ("ID", "Case Number"))
    return found.combine_chunks()


def _marks(placed: Any, name: str, at: int) -> bool:
    return name in placed.superseded and bool(placed.superseded[name][at])


def _named(row: dict[str, Any]) -> str:
    case = f"case {excerpt(row['Case Number'] or '')}"
    return f"ID {row['ID']} ({case})" if row["ID"] is not None else f"A row of {case}"


def _origin(row: dict[str, Any], layers: dict[int, Layer]) -> str:
    place = layers[row[LAYER]].name + (f", row {row[ROW]:,}" if row[ROW] else "")
    updated = f", updated {row['Updated On']}" if row["Updated On"] else ""
    return f"Dated {row['Date']}{updated}, from {place}."


def _rejections(rejected: pa.Table, wanted: str, layers: dict[int, Layer]) -> Iterator[str]:
    # A record whose fields could not be told apart is searched whole.
    text = pc.coalesce(rejected[KEY], rejected["value"])
    pattern = rf"(^|[^\w.]){re.escape(wanted)}(\.0)?($|[^\w.])"
    for row in rejected.filter(
        pc.match_substring_regex(text, pattern, ignore_case=True)
    ).to_pylist():
        fault = " ".join(filter(None, [row["column"], row["rule"].replace("_", " ")]))
        yield (
            f"{wanted} was rejected: {fault} ({excerpt(row['value'] or '')}).\n"
            f"  From {row['source']}, row {row['row']:,}."
        )


def _changes(connection: sa.Connection, backend: Backend, ids: list[int]) -> Iterator[str]:
    live, loads = (
        LiveTable(connection, sql_table(CHANGES, backend), False),
        Loads(connection, backend),
    )
    if not (ids and live.is_ours):
        return
    changes, load = live.table.c, loads.table.c
    query = (
        sa.select(load.loaded_at, changes.load_number, changes.ID, changes.change)
        .join_from(live.table, loads.table, changes.load_number == load.load_number)
        .where(changes.ID.in_(ids[:100]))
        .order_by(changes.load_number, changes.ID)
    )
    for loaded_at, number, crime, change in connection.execute(query).all():
        yield f"  {loaded_at} UTC, load {number}: ID {crime} {change}"
