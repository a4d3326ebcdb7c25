"""Gives a column of text the narrowest type that loses nothing of any of its values."""

from collections.abc import Callable, Iterable
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from crime_weather import BIGINT, BOOLEAN, DATE, DOUBLE, TEXT, TIMESTAMP
from crime_weather.toolkit import PARSERS, is_blank, unless_blank

# No leading zero, no plus sign, and no more digits than the type holds.
_WHOLE = r"^(0|-?[1-9]\d{0,17})(\.0+|,00?)?$"
_FRACTION = r"^-?(0|[1-9]\d*)([.,]\d+)?(e-\d\d)?$"
# A thousand, or a fraction with a decimal comma.
_AMBIGUOUS = r"^-?[1-9]\d{0,2},\d{3}$"
_DOUBLE_DIGITS = 15
_DAY = r"^[1-9]\d{3}-\d\d-\d\d"


def lossless_type(batches: Iterable[pa.Array]) -> pa.DataType:
    fitting, is_filled = list(_FITS), False
    for text in batches:
        values = pc.unique(text).drop_null()
        if len(values := values.filter(pc.invert(is_blank(values)))):
            # Most types are ruled out by a few values, which saves a look at all.
            fitting = [t for t in fitting if _FITS[t](values[:100]) and _FITS[t](values)]
            is_filled = True
        if not fitting:
            break
    return fitting[0] if fitting and is_filled else TEXT


def as_type(text: pa.Array, type: pa.DataType) -> pa.Array:
    """`type` is the column's lossless one."""
    if type == TEXT:
        return text
    if type in PARSERS:
        return PARSERS[type](text.fill_null(""))
    return unless_blank(text, text).cast(type)


def _all_match(text: pa.Array, pattern: str) -> bool:
    return pc.match_substring_regex(text, pattern).true_count == len(text)


def _fits_double(text: pa.Array) -> bool:
    if not _all_match(text, _FRACTION) or pc.match_substring_regex(text, _AMBIGUOUS).true_count:
        return False
    # A longer number fits if it is a double's own spelling, as pandas writes them.
    long = text.filter(pc.greater(pc.binary_length(text), _DOUBLE_DIGITS)).to_pylist()
    spellings = (spelling.replace(",", ".") for spelling in long)
    return all(Decimal(spelling) == Decimal(repr(float(spelling))) for spelling in spellings)


def _fits_moment(pattern: str, type: pa.DataType) -> Callable[[pa.Array], bool]:
    def fits(text: pa.Array) -> bool:
        try:
            return _all_match(text, pattern) and bool(len(text.cast(type)))
        except pa.ArrowInvalid:
            return False

    return fits


_FITS: dict[pa.DataType, Callable[[pa.Array], bool]] = {
    BOOLEAN: lambda text: _all_match(text, r"(?i)^(true|false)$"),
    BIGINT: lambda text: _all_match(text, _WHOLE),
    DOUBLE: _fits_double,
    DATE: _fits_moment(rf"{_DAY}$", DATE),
    TIMESTAMP: _fits_moment(rf"{_DAY}[ T]\d\d:\d\d(:\d\d(\.0{{1,6}})?)?$", TIMESTAMP),
}
