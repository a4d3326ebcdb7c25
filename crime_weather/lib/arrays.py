"""Look up, match and count in NumPy arrays that have a value for each of millions of rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

# NumPy's copies of a slice this small stay in the processor's cache.
_SLICE = 2**16
_MOST_SIEVE_BITS = 26
# A hash table of more values than this is slower than sorting them.
MOST_HASHED = 2**19


def within(marked: np.ndarray, some: np.ndarray) -> np.ndarray:
    """Mark those of the marked rows that `some` marks among them."""
    result = np.zeros(len(marked), bool)
    if some.any():
        result[marked] = some
    return result


def look_up(values: np.ndarray, positions: np.ndarray, first: int = 0) -> np.ndarray:
    """Return `values[positions - first]`."""
    found = np.empty(len(positions), values.dtype)
    for some, into in zip(_in_slices(positions), _in_slices(found), strict=True):
        into[:] = values.take(some - first)
    return found


def count_each(values: np.ndarray) -> dict[int, int]:
    """Count whole numbers that lie close together, in their order."""
    if not len(values):
        return {}
    first = int(values.min())
    counts = np.zeros(values.max() - first + 1, np.int64)
    for some in _in_slices(values):
        counts += np.bincount(some - first, minlength=len(counts))
    return {first + at: int(counts[at]) for at in np.flatnonzero(counts).tolist()}


def is_among(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Mark the whole numbers that are in `others`, whichever of the two is the large one."""
    if min(len(values), len(others)) <= MOST_HASHED:
        return _by_hashing(values, others)
    near = _sifted(values, others)
    # The sieve is exact for numbers that lie close together, as IDs do.
    if _span(values, others) <= _sieve_size(others):
        return near
    # Of the values that pass it, few are missing.
    passed, others = values[near], np.sort(others)
    passed.sort()
    missing = (
        some[others.take(np.searchsorted(others, some), mode="clip") != some]
        for some in _in_slices(passed)
    )
    return near & ~_by_hashing(values, np.concatenate([others[:0], *missing]))


def below_greatest(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Mark the whole numbers that are less than the greatest of their group."""
    if not len(groups):
        return np.zeros(0, bool)
    # Groups whose numbers lie close together, as IDs do, need no hash table.
    if _span(groups) > 4 * len(groups):
        groups = pd.factorize(groups)[0]
    first, greatest = groups.min(), np.full(_span(groups), values.min())
    slices = list(zip(_in_slices(groups), _in_slices(values), strict=True))
    for own, some in slices:
        np.maximum.at(greatest, own - first, some)
    return np.concatenate([some < greatest.take(own - first) for own, some in slices])


def repeats_in(*pieces: np.ndarray) -> np.ndarray:
    """Return each value as often as it comes again. Sorting is far quicker than hashing."""
    # IDs fit in half the memory, where they sort in half the time.
    is_narrow = all(0 <= np.bitwise_or.reduce(piece) < 2**32 for piece in pieces)
    in_order = np.concatenate(pieces, dtype=np.uint32 if is_narrow else None, casting="unsafe")
    in_order.sort()
    return in_order[1:][in_order[1:] == in_order[:-1]].astype(pieces[0].dtype)


def surplus(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Mark the values that are left when each of `others` has taken away one equal value."""
    near, others = _sifted(values, others), np.sort(others)
    order = np.flatnonzero(near)[np.argsort(values[near])]
    ordered = values[order]
    repeat = np.arange(len(ordered)) - np.searchsorted(ordered, ordered)
    partner = np.searchsorted(others, ordered) + repeat
    left = np.ones(len(values), bool)
    left[order] = (partner >= len(others)) | (others.take(partner, mode="clip") != ordered)
    return left


def _by_hashing(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    if len(others) > len(values):
        others = others[_sifted(others, values)]
    near = _sifted(values, others)
    return within(near, pd.Index(values[near], copy=False).isin(others))


def _sifted(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Mark the values that end in the same bits as one of `others`, which rules out most."""
    if not (len(values) and len(others)):
        return np.zeros(len(values), bool)
    sieve = np.zeros(_sieve_size(others), bool)

    def endings(numbers: np.ndarray) -> Iterator[np.ndarray]:
        return (some.astype(np.intp) & (len(sieve) - 1) for some in _in_slices(numbers))

    for some in endings(others):
        sieve[some] = True
    return np.concatenate([sieve.take(some) for some in endings(values)])


def _sieve_size(others: np.ndarray) -> int:
    return 1 << min(_MOST_SIEVE_BITS, len(others).bit_length() + 6)


def _span(*arrays: np.ndarray) -> int:
    return max(int(each.max()) for each in arrays) - min(int(each.min()) for each in arrays) + 1


def _in_slices(values: np.ndarray) -> Iterator[np.ndarray]:
    return (values[start : start + _SLICE] for start in range(0, len(values), _SLICE))
