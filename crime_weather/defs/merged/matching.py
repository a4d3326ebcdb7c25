"""Match rows with each other by their hashes."""

import numpy as np
import pandas as pd

from crime_weather.lib.arrays import is_among, surplus, within


def differences(
    hashes: np.ndarray, before: np.ndarray, after: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Mark the rows that leave and those that enter. A row that only changes file does neither."""
    leaving, entering = before & ~after, after & ~before
    if not (leaving.any() and entering.any()):
        return leaving, entering
    leaving, entering = _unpaired(hashes, leaving, entering)
    old, new = hashes[leaving], hashes[entering]
    return within(leaving, surplus(old, new)), within(entering, surplus(new, old))


def _unpaired(hashes: np.ndarray, first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    """Unmark the hashes that each side has once, as most of a revised export's. One sort does."""
    # The lowest bit tells the side.
    tagged = np.concatenate([hashes[first] & ~np.uint64(1), hashes[second] | 1])
    tagged.sort()
    pairs = np.pad(tagged[:-1] ^ 1 == tagged[1:], 1)
    odd = tagged[~(pairs[:-1] | pairs[1:])] | 1
    return [within(side, is_among(hashes[side] | 1, odd)) for side in (first, second)]


def tokens_of(
    keys: np.ndarray, hashes: np.ndarray, entry_keys: np.ndarray, entry_hashes: np.ndarray
) -> np.ndarray:
    """Give each row that was read back the hash in its entry, which an edit by hand may not fit."""

    def in_order(key: np.ndarray, value: np.ndarray) -> pd.DataFrame:
        rows = pd.DataFrame({"key": key, "hash": value}).sort_values("hash")
        return rows.assign(repeat=rows.groupby("key", sort=False).cumcount())

    if np.array_equal(np.sort(hashes), np.sort(entry_hashes)):
        return hashes
    rows, known = in_order(keys, hashes), in_order(entry_keys, entry_hashes)
    pairs = rows.reset_index().merge(known, on=["key", "repeat"], suffixes=("_now", ""))
    tokens = hashes.copy()
    tokens[pairs["index"]] = pairs["hash"]
    return tokens


def locate(tokens: np.ndarray, pool: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted positions in the pool of the tokens that it has, and the other tokens."""
    candidates = np.flatnonzero(is_among(pool, tokens))
    candidates = candidates[~pd.Index(pool[candidates]).duplicated()]
    found = pd.Index(pool[candidates]).get_indexer(tokens)
    return np.sort(candidates[found[found >= 0]]), tokens[found < 0]
