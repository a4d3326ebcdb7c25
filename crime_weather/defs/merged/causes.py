"""Say why a value in another table, such as Data Factory's, differs from ours."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.defs.crime.transforms import SPELLINGS, coordinates_in
from crime_weather.defs.merged.schema import MERGED
from crime_weather.lib.arrays import within
from crime_weather.lib.cleaning.values import is_blank, parse_double, per_distinct
from crime_weather.lib.frames import to_array, to_mask, to_series
from crime_weather.lib.schema import DOUBLE, TEXT, traits

# The causes that the docs give. Every other difference is unexplained.
TWELVE_HOURS = "on a 12-hour clock there"
RESPELLED = "given one spelling here"
TIDIED = "spaces or a mark for null, tidied here"
BAD_VALUE = "a bad value, null here"
ROUNDED = "rounded there"
DERIVED = "computed from other columns here"
REPEATED = "a repeated ID, of which the latest is kept here"
REJECTED = "rejected here"
DOCUMENTED = {TWELVE_HOURS, RESPELLED, TIDIED, BAD_VALUE, ROUNDED, DERIVED, REPEATED, REJECTED}
NULL_THERE, NULL_HERE, OTHER_VALUE = "null there", "null here", "another value"

Columns = Mapping[str, pa.Array]


def causes_of(name: str, text: Columns, theirs: Columns, ours: Columns) -> dict[str, np.ndarray]:
    """Mark the rows in which a column differs, under the first cause that fits each.

    `text` is the other table's rows as it spells them, and `theirs` the same in our types.
    """
    spelled, value, own = text[name], theirs[name], ours[name]
    left = ~to_mask(pc.equal(spelled if own.type == TEXT else value, own))
    unequal, is_null = spelled.filter(left), to_mask(own.is_null())
    blank = within(left, to_mask(pc.equal(unequal, "") if own.type == TEXT else is_blank(unequal)))
    left &= ~(blank & is_null)
    found = {}
    if left.any():
        unexplained = [(NULL_THERE, blank), (NULL_HERE, is_null), (OTHER_VALUE, left)]
        for cause, fits in [*_documented(name, text, theirs, ours), *unexplained]:
            if (marked := left & fits).any():
                found[cause], left = marked, left & ~fits
    return found


def _documented(
    name: str, text: Columns, theirs: Columns, ours: Columns
) -> Iterator[tuple[str, np.ndarray]]:
    value, own, is_null = theirs[name], ours[name], to_mask(ours[name].is_null())
    if own.type == TEXT:
        yield TIDIED, to_mask(pc.equal(value, own)) | (is_null & to_mask(value.is_null()))
    if name in SPELLINGS:
        yield RESPELLED, to_mask(pc.equal(per_distinct(SPELLINGS[name])(text[name]), own))
    if name == "Time of Crime":
        seconds = [pc.divide(times.cast(pa.int64()), 10**6) for times in (value, own)]
        apart = pc.abs(pc.subtract(*seconds))
        on_the_dial = pc.is_in(pc.hour(value), pa.array(range(1, 13)))
        yield TWELVE_HOURS, to_mask(pc.equal(apart, 12 * 3600)) & to_mask(on_the_dial)
    if name == "Year" and "Date" in theirs:
        yield DERIVED, to_mask(pc.equal(theirs["Date"], ours["Date"])) & to_mask(value.is_valid())
    if name == "Location":
        point = {n: parse_double(to_array(v)) for n, v in coordinates_in(text[name]).items()}
        is_same = [to_mask(pc.less(pc.abs(pc.subtract(point[n], ours[n])), 1e-6)) for n in point]
        yield DERIVED, (is_same[0] & is_same[1]) | to_mask(pc.equal(text[name], ""))
        yield BAD_VALUE, is_null & (_is_bad("Latitude", point) | _is_bad("Longitude", point))
    if own.type == DOUBLE:
        # Data Factory's `toDecimal` keeps two places unless it is told otherwise.
        decimals = pc.replace_substring_regex(text[name], r"^[^.]*\.?|0+$", "")
        places = np.maximum(2, pc.utf8_length(decimals).to_numpy())
        error = pc.abs(pc.subtract(value, own))
        yield ROUNDED, to_mask(pc.less_equal(error, 0.5001 * 10.0**-places))
    together = [n for n in (name, *traits(MERGED.columns[name]).nulled_with) if n in theirs]
    yield BAD_VALUE, is_null & np.logical_or.reduce([_is_bad(n, theirs) for n in together])


def _is_bad(name: str, values: Columns) -> np.ndarray:
    """Mark the values that are unreadable, or that break one of their column's rules."""
    series = to_series(values[name])
    is_bad = series.isna().to_numpy(copy=True)
    for check in MERGED.columns[name].checks:
        is_bad[~is_bad] = ~np.asarray(check(series[~is_bad]).check_output, bool)
    return is_bad
