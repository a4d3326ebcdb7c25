"""Hold an entry for each crime, read now or kept from before, and place each by the rules."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.defs.crime.repeats import cases_given_elsewhere, repeated_ids
from crime_weather.defs.merged.days import day_numbers, on_days, rows_by_day
from crime_weather.defs.merged.ledger import ENTRY, LAYER, Piece
from crime_weather.defs.merged.modes import by_layer
from crime_weather.lib.arrays import is_among, repeats_in, within
from crime_weather.lib.frames import to_frame, to_mask
from crime_weather.lib.hashing import row_hashes
from crime_weather.lib.parallel import on_all_cores
from crime_weather.lib.schema import HASH, ROW

KEY_COLUMNS = ["ID", "Date", "Case Number"]
# Fewer identical rows than this are not worth forgetting.
MANY_COPIES = 100_000


@dataclass(frozen=True)
class Side:
    """The entries that count before a load or after it, their layers' ranks, and the weather."""

    among: np.ndarray
    ranks: Mapping[int, int]
    weather: pa.Table


@dataclass(frozen=True)
class Placement:
    published: np.ndarray
    waiting: np.ndarray
    # For each column that can supersede a row, the rows that it does.
    superseded: dict[str, np.ndarray]


class Entries:
    """The columns that every load needs are arrays. The others are read for the rows asked for."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self.pieces = pieces
        self.starts = np.cumsum([0, *(piece.rows for piece in pieces)])
        size = self.starts[-1]
        self.layers, self.days = np.empty(size, np.int32), np.empty(size, np.int32)
        self.ids, self.hashes = np.empty(size, np.int64), np.empty(size, np.uint64)
        self.has_id = np.empty(size, bool)

        def fill(piece: Piece, start: int) -> None:
            rows, own = piece.read([LAYER, "Date", "ID", HASH]), slice(start, start + piece.rows)
            self.layers[own], self.days[own] = rows[LAYER], day_numbers(rows["Date"])
            self.ids[own], self.hashes[own] = rows["ID"].fill_null(0), rows[HASH]
            self.has_id[own] = to_mask(rows["ID"].is_valid())

        list(on_all_cores(partial(fill, *at) for at in zip(pieces, self.starts, strict=False)))

    def __len__(self) -> int:
        return int(self.starts[-1])

    def in_first(self, pieces: int) -> np.ndarray:
        """Mark the entries of the first pieces."""
        return np.repeat([True, False], [self.starts[pieces], len(self) - self.starts[pieces]])

    def batches(self, marked: np.ndarray, columns: Sequence[str]) -> Iterator[pa.Table]:
        def read(piece: Piece, own: np.ndarray) -> pa.Table:
            if own.all():
                return piece.read(columns)
            return piece.read(columns).take(np.flatnonzero(own))

        marks = zip(self.pieces, np.split(marked, self.starts[1:-1]), strict=False)
        return on_all_cores(partial(read, piece, own) for piece, own in marks if own.any())

    def select(self, marked: np.ndarray, columns: Sequence[str]) -> pa.Table:
        batches = list(self.batches(marked, columns))
        return pa.concat_tables(batches) if batches else ENTRY.empty_table().select(columns)

    def keys(self, marked: np.ndarray) -> np.ndarray:
        if self.has_id[marked].all():
            return self.ids[marked]
        return keys_of(self.select(marked, KEY_COLUMNS))

    def key_columns(self, marked: np.ndarray) -> pa.Table:
        """Return what finds these rows in the table. For rows with IDs, that is those alone."""
        if self.has_id[marked].all():
            return pa.table({"ID": self.ids[marked]})
        return self.select(marked, KEY_COLUMNS)

    def with_same_keys(self, marked: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Mark the entries without an ID that share their day and case with a marked one."""
        anonymous = marked & ~self.has_id
        if not anonymous.any():
            return anonymous
        near = among & ~self.has_id & is_among(self.days, self.days[anonymous])
        return within(near, is_among(self.keys(near), self.keys(anonymous)))

    def rows_by_day(self, marked: np.ndarray) -> dict[date, int]:
        """Count the marked entries of each day. If they are most, subtracting is quicker."""
        if np.count_nonzero(marked) < len(self) / 2:
            return rows_by_day(self.days[marked])
        return self._all_by_day - Counter(rows_by_day(self.days[~marked]))

    @cached_property
    def _all_by_day(self) -> Counter[date]:
        return Counter(rows_by_day(self.days))

    def rivals(self, among: np.ndarray) -> np.ndarray:
        """Mark those of some entries whose ID another of them has too."""
        has_id = among & self.has_id
        ids = self.ids if has_id.all() else self.ids[has_id]
        return within(has_id, is_among(ids, repeats_in(ids)))

    def place(self, side: Side, suspects: np.ndarray | None = None) -> Placement:
        """Apply the rules for repeated crimes, and the join, to all the entries of a side.

        The `suspects` are the `rivals` among more entries than these, if those are known.
        """
        superseded = {
            "ID": repeated_ids(
                self.ids,
                self.rivals(side.among) if suspects is None else side.among & suspects,
                lambda marked: self.select(marked, ["Updated On"])[0],
                lambda marked: by_layer(side.ranks, self.layers[marked]),
                lambda marked: self.select(marked, [ROW])[0],
            )
        }
        if len(side.ranks) > 1 and (side.among & ~self.has_id).any():
            cases = to_frame(self.select(side.among, ["ID", "Case Number"]))
            lose = cases_given_elsewhere(cases, by_layer(side.ranks, self.layers[side.among]))
            superseded["Case Number"] = within(side.among, lose)
        current = side.among & ~np.logical_or.reduce(list(superseded.values()))
        has_weather = on_days(self.days, day_numbers(side.weather["datetime"]))
        return Placement(current & has_weather, current & ~has_weather, superseded)

    def copies(self, superseded: np.ndarray, side: Side) -> np.ndarray:
        """Mark the superseded rows of large files that two later files repeat exactly.

        Whole exports under a new name each night would otherwise pile up without end.
        """
        found = np.zeros(len(self), bool)
        for number in np.flatnonzero(np.bincount(self.layers[superseded]) >= MANY_COPIES):
            is_later = by_layer(side.ranks, self.layers) > side.ranks[int(number)]
            twice = repeats_in(self.hashes[side.among & is_later])
            own = superseded & (self.layers == number)
            found |= within(own, is_among(self.hashes[own], twice))
        return found


def keys_of(rows: pa.Table) -> np.ndarray:
    """Return what tells crimes apart in the table: the ID or, without one, the day and the case."""
    keys = rows["ID"]
    if keys.null_count:
        # In capitals, since SQL Server compares text without its case.
        names = pa.table([rows["Date"], pc.utf8_upper(rows["Case Number"])], names=KEY_COLUMNS[1:])
        keys = pc.coalesce(keys, row_hashes(names).view(pa.int64()))
    return keys.to_numpy()
