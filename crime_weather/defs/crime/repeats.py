"""Finds the crimes that another row replaces. Rows come in the order of the input."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.lib.cleaning.values import unless_blank
from crime_weather.lib.frames import to_array, to_mask

_EARLIEST = np.iinfo(np.int64).min


def repeated_ids(crimes: pd.DataFrame) -> np.ndarray:
    """Marks all rows of an ID but the one with the latest `Updated On`, then the later one."""
    superseded = np.zeros(len(crimes), bool)
    ids = pa.array(crimes["ID"])
    in_order = pc.drop_null(ids).to_numpy(zero_copy_only=False)
    # Sorting is several times quicker than hashing, and most inputs have no repeats.
    in_order = np.sort(in_order)
    repeated = in_order[1:][in_order[1:] == in_order[:-1]]
    if not len(repeated):
        return superseded
    del in_order
    rivals = np.flatnonzero(to_mask(pc.is_in(ids, pa.array(repeated))))
    rival_ids = ids.take(rivals).to_numpy(zero_copy_only=False)
    updated = pa.array(crimes["Updated On"]).take(rivals).cast(pa.int64()).fill_null(_EARLIEST)
    order = np.lexsort((updated.to_numpy(zero_copy_only=False), rival_ids))
    rival_ids = rival_ids[order]
    superseded[rivals[order[:-1][rival_ids[:-1] == rival_ids[1:]]]] = True
    return superseded


def cases_given_elsewhere(crimes: pd.DataFrame, file_numbers: np.ndarray) -> np.ndarray:
    """Marks rows with no ID whose case is also in a later file, or in a row that has an ID."""
    anonymous = to_mask(crimes["ID"].isna())
    standing = np.where(anonymous, file_numbers, np.iinfo(np.int32).max)
    cases = to_array(crimes["Case Number"])
    cases = unless_blank(cases, cases)
    at_stake = pc.unique(pc.drop_null(cases.filter(anonymous)))
    # Rows whose case is blank or not at stake share the last place, and are never marked.
    place = to_array(pc.index_in(cases, at_stake)).fill_null(len(at_stake)).to_numpy()
    highest = np.zeros(len(at_stake) + 1, standing.dtype)
    np.maximum.at(highest, place, standing)
    return (place < len(at_stake)) & (standing < highest[place])
