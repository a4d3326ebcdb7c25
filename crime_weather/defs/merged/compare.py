"""Hold another table against the merged one by `ID`, and count the differences by cause."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from crime_weather.defs.merged import causes
from crime_weather.defs.merged.foreign import LAYOUT, ForeignTable, typed
from crime_weather.defs.merged.ledger import REJECTED_ROW, Ledger
from crime_weather.defs.merged.schema import MERGED
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_array, to_mask
from crime_weather.lib.parallel import on_all_cores
from crime_weather.lib.schema import BIGINT, KEY, TEXT
from crime_weather.lib.slicing import Slices
from crime_weather.lib.warehouse.backend import Backend
from crime_weather.lib.warehouse.catalog import count_rows, find_table, split_name
from crime_weather.lib.warehouse.tables import LiveTable, sql_table

WHOLE_ROWS, EXAMPLES = "(whole rows)", 3
ONLY_THERE, ONLY_HERE = "only there", "only here"
# Both tables are cut by ID into slices of about this many rows, which are compared one by one.
SLICE_ROWS = 200_000
_ALIKE = "alike"

# A column, a cause, and the IDs of the rows that differ so.
Finding = tuple[str, str, pa.Array]


@dataclass
class Difference:
    rows: int = 0
    examples: list[int] = field(default_factory=list)


class Comparison:
    def __init__(
        self, connection: sa.Connection, backend: Backend, name: str, folder: Path
    ) -> None:
        live = LiveTable(connection, sql_table(MERGED, backend), take_over=True)
        other = _find(connection, backend, name, live)
        self.ours, self.theirs = live.table.fullname, other.table.fullname
        self.our_rows, self.their_rows = (count_rows(connection, t.table) for t in (live, other))
        self.columns_only_there = [own for own in other.live if own not in other.names.values()]
        self.columns_only_here = [name for name in LAYOUT.names if name not in other.names]
        # Their type and ours, for each column that changes its kind.
        types = live.types
        self.retyped = {
            name: (other.live[own].type, types[name].type)
            for name, own in other.names.items()
            if name in types and other.live[own].kind != types[name].kind
        }
        self.rows_alike = 0
        # By column and cause.
        self.differences: dict[tuple[str, str], Difference] = defaultdict(Difference)

        ledger = Ledger(connection, backend)
        rejected = ledger.table(ledger.index.current.rejected, REJECTED_ROW)
        # Its key starts with the ID, as does a record whose fields could not be told apart.
        starts = pc.coalesce(rejected[KEY], rejected["value"], "")
        ids = pc.replace_substring_regex(starts, r'(?s)^"?(\d*).*', r"\1")
        self._rejected = typed("ID", ids).drop_null()
        self._names = list(other.names)
        count = 1 + max(self.our_rows, self.their_rows) // SLICE_ROWS
        with TemporaryDirectory(dir=folder) as scratch:
            text = (partial(_with_key, rows) for rows in other.text(self._names))
            layout = pa.schema({**dict.fromkeys(self._names, TEXT), KEY: BIGINT})
            theirs = Slices(text, layout, KEY, count, Path(scratch))
            lacking = {column.name for column in live.lacking}
            query = sa.select(*(sa.null() if c.name in lacking else c for c in live.table.c))
            batches = backend.scan(connection, query, LAYOUT)
            ours = Slices(
                (rows.combine_chunks for rows in batches), LAYOUT, "ID", count, Path(scratch)
            )

            def compare(number: int) -> list[Finding]:
                return list(self._compare(theirs.read(number), ours.read(number)))

            for findings in on_all_cores(partial(compare, number) for number in range(count)):
                for finding in findings:
                    self._note(*finding)

    @property
    def unexplained(self) -> int:
        found = (d.rows for (_, why), d in self.differences.items() if why not in causes.DOCUMENTED)
        return sum(found) + len(self.columns_only_there)

    def _compare(self, theirs: pa.Table, ours: pa.Table) -> Iterator[Finding]:
        ids, own_ids = to_array(theirs[KEY]), to_array(ours["ID"])
        positions = pc.index_in(ids, own_ids, skip_nulls=True)
        lone = to_mask(positions.is_null())
        rejected = to_mask(pc.or_(pc.is_in(ids, self._rejected), ids.is_null()))
        yield WHOLE_ROWS, causes.REJECTED, ids.filter(lone & rejected)
        yield WHOLE_ROWS, ONLY_THERE, ids.filter(lone & ~rejected)
        yield WHOLE_ROWS, ONLY_HERE, own_ids.filter(~to_mask(pc.is_in(own_ids, ids.drop_null())))
        if lone.all():
            return
        if lone.any():
            ids, theirs = ids.filter(~lone), theirs.filter(~lone)
        ours = ours.take(positions.drop_null())
        text = {name: to_array(theirs[name]) for name in self._names}
        values = {name: typed(name, theirs[name]) for name in self._names}
        own = {name: to_array(ours[name]) for name in LAYOUT.names}
        found = {
            (name, cause): marked
            for name in self._names
            for cause, marked in causes.causes_of(name, text, values, own).items()
        }
        faults = np.zeros(len(ids), int)
        for (_, cause), marked in found.items():
            faults += marked * (1 if cause in causes.DOCUMENTED else len(self._names))
        # Of the rows with one ID, ours is held against the latest, or else the most alike.
        updated = values.get("Updated On", ids).cast(BIGINT).fill_null(0).to_numpy()
        order = np.lexsort((faults, -updated))
        repeated = np.empty(len(ids), bool)
        repeated[order] = pd.Index(ids.to_numpy()[order]).duplicated()
        yield WHOLE_ROWS, causes.REPEATED, ids.filter(repeated)
        for (name, cause), marked in found.items():
            yield name, cause, ids.filter(marked & ~repeated)
        yield WHOLE_ROWS, _ALIKE, ids.filter(~repeated & (faults == 0))

    def _note(self, column: str, cause: str, ids: pa.Array) -> None:
        if cause == _ALIKE:
            self.rows_alike += len(ids)
        elif len(ids):
            difference = self.differences[column, cause]
            difference.rows += len(ids)
            lowest = np.unique(ids.drop_null())[:EXAMPLES].tolist()
            difference.examples = sorted(difference.examples + lowest)[:EXAMPLES]


def _with_key(text: pa.Table) -> pa.Table:
    return text.append_column(KEY, typed("ID", text["ID"]))


def _find(connection: sa.Connection, backend: Backend, name: str, ours: LiveTable) -> ForeignTable:
    if not ours.is_ours:
        raise DataError(
            f"This pipeline has not published {ours.table.fullname}. Run it beside the other table "
            "with CW_SCHEMA=trial, and compare with the same setting."
        )
    if not (found := find_table(connection, *split_name(name, "dbo"))):
        raise DataError(f"There is no table {name} in {backend}. Name it as schema.table.")
    if found == (ours.table.schema, ours.table.name):
        raise DataError(f"{name} is this pipeline's own table. Name the other one.")
    other = ForeignTable(connection, backend, *found)
    if "ID" not in other.names:
        raise DataError(f"{name} has no column ID to compare by.")
    return other
