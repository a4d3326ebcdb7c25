"""The quick look-ups and hashes give what the plain ones would."""

from collections import Counter
from itertools import product
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crime_weather.flows.flights import key_index
from crime_weather.lib import arrays
from crime_weather.lib.frames import dictionary_encoded
from crime_weather.lib.hashing import row_hashes

# Many of them end in the same bits, which is all that the sieve looks at.
numbers = st.lists(st.builds(lambda a, b: a * 2**40 + b, st.integers(-2, 2), st.integers(-3, 3)))
close = st.lists(st.sampled_from([-1, 0, 1, 127, 128, 255, 256]))
keys = st.lists(st.none() | st.text("ab", max_size=2))


@pytest.mark.parametrize("most_hashed", [0, 100])
@given(numbers | close, numbers | close, st.sampled_from([np.int64, np.uint64]))
def test_membership(most_hashed, values, others, kind):
    with patch.object(arrays, "MOST_HASHED", most_hashed):
        found = arrays.is_among(*(np.array(each, np.int64).view(kind) for each in (values, others)))
    assert found.tolist() == [value in others for value in values]


@given(numbers | st.lists(st.integers(-3, 3)), st.randoms())
def test_values_below_the_greatest_of_their_group(groups, chance):
    rows = [(group, chance.choice([-(2**63), 0, 1, 2])) for group in groups]
    found = arrays.below_greatest(*np.array(rows, np.int64).reshape(-1, 2).T)
    assert found.tolist() == [any(g == own and v > value for g, v in rows) for own, value in rows]


@given(numbers, numbers)
def test_repeats_and_surplus(values, others):
    own, taken = np.array(values, np.int64), np.array(others, np.int64)
    assert Counter(arrays.repeats_in(own).tolist()) == Counter(values) - Counter(set(values))
    assert Counter(own[arrays.surplus(own, taken)].tolist()) == Counter(values) - Counter(others)


@given(numbers | st.lists(st.integers(0, 2**32)), st.integers(0, 9))
def test_repeats_across_pieces(values, cut):
    pieces = np.split(np.array(values * 2, np.int64), [cut])
    assert Counter(arrays.repeats_in(*pieces).tolist()) == Counter(values * 2) - Counter({*values})


def test_arrays_of_many_slices():
    values = np.random.default_rng(1).integers(-500, 500, 200_000)
    assert arrays.count_each(values) == Counter(values.tolist())
    assert np.array_equal(arrays.is_among(values, values[:9]), np.isin(values, values[:9]))


@given(keys, keys)
def test_a_key_is_found_in_its_first_row_and_a_null_never(listed, wanted):
    index = key_index.KeyIndex(pa.array(listed, pa.string()))
    assert index.positions(pa.array(wanted, pa.string())).to_pylist() == [
        listed.index(key) if key is not None and key in listed else None for key in wanted
    ]
    assert index.is_repeated.tolist() == [k is not None and listed.count(k) > 1 for k in listed]


def test_keys_that_share_a_hash_are_told_apart(monkeypatch):
    monkeypatch.setattr(key_index, "_hashes", lambda keys: np.zeros(len(keys), np.uint64))
    index = key_index.KeyIndex(pa.array(["a", "b"]))
    assert index.positions(pa.array(["b", "c", "a"])).to_pylist() == [1, None, 0]


def test_texts_that_differ_in_every_eighth_byte_have_different_hashes():
    texts = [f"2024050{a}-AA-000{b}-gate-0{c}" for a, b, c in product(range(10), repeat=3)]
    assert len(row_hashes(pa.table({"text": texts})).unique()) == 1000


@given(st.lists(st.tuples(st.none() | st.text(max_size=9), st.none() | st.text(max_size=1))))
def test_a_hash_follows_the_values_and_not_their_encoding(rows):
    plain = pa.table({n: pa.array([r[at] for r in rows], pa.string()) for at, n in enumerate("ab")})
    hashes = row_hashes(plain)
    assert len(hashes.unique()) == len(set(rows))
    assert row_hashes(dictionary_encoded(plain, ["a"])[1:]).equals(hashes[1:])
