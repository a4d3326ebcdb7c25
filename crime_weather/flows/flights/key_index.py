"""Finds keys in a long column. Arrow's `index_in` would hash all of it anew for each batch."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.toolkit import row_hashes, to_mask


class KeyIndex:
    def __init__(self, keys: pa.Array) -> None:
        hashes = _hashes(keys)
        self._keys, self._order = keys, np.argsort(hashes, kind="stable")
        self._hashes = hashes[self._order]

    @property
    def is_repeated(self) -> np.ndarray:
        """Marks the rows whose key's hash another row has too. A null is no key."""
        same = np.pad(self._hashes[1:] == self._hashes[:-1], 1)
        marks = np.empty(len(self._keys), bool)
        marks[self._order] = same[1:] | same[:-1]
        return marks & to_mask(self._keys.is_valid())

    def positions(self, wanted: pa.Array) -> pa.Array:
        """The first row that has each key, or null."""
        if not len(self._keys):
            return pa.nulls(len(wanted), pa.int64())
        hashes, at = _hashes(wanted), np.empty(len(wanted), np.int64)
        # The search is several times as fast for values that come in order.
        order = np.argsort(hashes)
        at[order] = self._hashes.searchsorted(hashes[order]).clip(max=len(self._keys) - 1)
        is_found = pc.equal(self._keys.take(self._order[at]), wanted)
        # Two keys with one hash are very rare, and the slow way tells them apart.
        if (to_mask(pc.invert(is_found)) & (self._hashes[at] == hashes)).any():
            return pc.index_in(wanted, self._keys, skip_nulls=True)
        return pc.if_else(is_found, self._order[at], None)


def _hashes(keys: pa.Array) -> np.ndarray:
    return row_hashes(pa.table({"key": keys})).to_numpy()
