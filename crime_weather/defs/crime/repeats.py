"""Find the crimes that another row replaces. Rows come in the order of the input."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.defs.crime.shared_ids import check_ids_are_keys
from crime_weather.lib.arrays import below_greatest, is_among, repeats_in
from crime_weather.lib.audit import SUPERSEDED
from crime_weather.lib.cleaning.issues import all_entries, entries
from crime_weather.lib.cleaning.values import unless_blank
from crime_weather.lib.dataset import Dataset
from crime_weather.lib.frames import to_array, to_frame, to_mask
from crime_weather.lib.schema import BIGINT, ORIGIN, SOURCE

RULES = {"ID": "repeated_id", "Case Number": "case_given_elsewhere"}
_EARLIEST = np.iinfo(np.int64).min

# Gives a number or a time for each of the marked rows.
Values = Callable[[np.ndarray], np.ndarray | pa.ChunkedArray]


def without_superseded(crimes: Dataset, files: list[str]) -> Dataset:
    """Leave out the rows that another one stands for. `files` are in the order of the input."""
    if not crimes.rows:
        return crimes
    rows = crimes.to_arrow(["ID", "Case Number", "Updated On", SOURCE])
    superseded = {"ID": np.zeros(len(rows), bool)}
    if len(repeats := _repeats_among(rows["ID"])):
        ids = rows["ID"].fill_null(0).to_numpy()
        rivals = is_among(ids, repeats) & to_mask(rows["ID"].is_valid())
        superseded["ID"] = repeated_ids(ids, rivals, rows["Updated On"].filter)
        check_ids_are_keys(crimes, superseded["ID"])
    if rows["ID"].null_count and len(files) > 1:
        file_numbers = pc.index_in(rows[SOURCE], pa.array(files)).to_numpy()
        superseded["Case Number"] = cases_given_elsewhere(to_frame(rows), file_numbers)
    issues = []
    for name, marked in superseded.items():
        if marked.any():
            gone = to_frame(crimes.to_arrow([name, *ORIGIN]).filter(marked))
            issues.append(entries(gone, name, gone[name], RULES[name], SUPERSEDED))
    return crimes.without(np.logical_or.reduce(list(superseded.values())), all_entries(issues))


def count_repeated_ids(crimes: pd.DataFrame) -> tuple[int, int]:
    """Return the number of IDs, and how many of them repeat an earlier one."""
    ids = pa.array(crimes["ID"])
    return len(ids) - ids.null_count, len(_repeats_among(ids))


def repeated_ids(
    ids: np.ndarray, among: np.ndarray, updated_on: Values, *input_order: Values
) -> np.ndarray:
    """Mark all rows of an ID but the one with the latest `Updated On`, then the later one.

    `input_order` says which that is, for rows that do not come in the order of the input.
    """
    if not among.any():
        return among
    best = among.copy()
    # Their positions break the last ties.
    for values_of in (updated_on, *input_order, np.flatnonzero):
        best[best] = ~below_greatest(ids[best], _as_numbers(values_of(best)))
    return among & ~best


def cases_given_elsewhere(crimes: pd.DataFrame, file_numbers: np.ndarray) -> np.ndarray:
    """Mark rows with no ID whose case is also in a later file, or in a row that has an ID."""
    anonymous = to_mask(crimes["ID"].isna())
    standing = np.where(anonymous, file_numbers, np.iinfo(np.int32).max)
    cases = to_array(crimes["Case Number"])
    cases = unless_blank(cases, cases)
    at_stake = pc.unique(pc.drop_null(cases.filter(anonymous)))
    # Rows whose case is blank or not at stake share the last place, and are never marked.
    place = to_array(pc.index_in(cases, at_stake)).fill_null(len(at_stake)).to_numpy()
    return (place < len(at_stake)) & below_greatest(place, standing)


def _as_numbers(values: np.ndarray | pa.ChunkedArray) -> np.ndarray:
    if isinstance(values, np.ndarray):
        return values
    return values.cast(BIGINT).fill_null(_EARLIEST).to_numpy()


def _repeats_among(ids: pa.Array | pa.ChunkedArray) -> np.ndarray:
    known = (ids if isinstance(ids, pa.ChunkedArray) else pa.chunked_array([ids])).drop_null()
    return repeats_in(np.empty(0, np.int64), *(chunk.to_numpy() for chunk in known.chunks))
