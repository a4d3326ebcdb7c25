"""Clean a batch of crimes."""

from collections.abc import Mapping
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.defs.crime.time_column import TIME_COLUMN, with_times
from crime_weather.lib.cleaning.cleaner import Cleaned, Cleaner
from crime_weather.lib.cleaning.values import (
    only_where,
    parse_key,
    parse_text,
    unless_blank,
)
from crime_weather.lib.frames import bytes_of, characters_at, to_array, to_mask, to_series
from crime_weather.lib.schema import INTEGER, TEXT, Schema

RENAMED_TYPES = {
    "CRIM SEXUAL ASSAULT": "CRIMINAL SEXUAL ASSAULT",
    "NON - CRIMINAL": "NON-CRIMINAL",
}
# Degrees with two digits before the point and no more than these after it keep their digits.
_EXACT_PLACES = 13
_PAST_THE_END = 2**31
_DEGREES = r"-?\d+[.,]?\d*"
_POINT = (
    rf"(?i)^[,\s]*(?P<wkt>point)?\s*"
    rf"\(\s*(?P<first>{_DEGREES})[,;\s]+(?P<second>{_DEGREES})\s*\)\s*$"
)


def clean_crimes(text: pd.DataFrame, schema: Schema, day_first: bool, today: date) -> Cleaned:
    """Type a batch by its schema, reject crimes from the future, and add the computed columns."""
    if "Location" in text:
        text = text.assign(**coordinates_in(to_array(text["Location"]).fill_null("")))
    if has_times := TIME_COLUMN in text:
        given = (to_array(text[name]).fill_null("") for name in ("Date", TIME_COLUMN))
        dates, needed, unreadable = with_times(*given)
        text = text.assign(Date=to_series(dates))
    batch = Cleaner(text, schema, day_first, SPELLINGS)
    if has_times:
        batch.note_unreadable(TIME_COLUMN, needed, unreadable)
    occurred = batch.moments["Date"]
    batch.reject(to_mask(pc.greater(occurred.day, today + timedelta(1))), "Date", "after_tomorrow")
    return batch.finish(
        {
            "Year": pc.year(occurred.day).cast(INTEGER),
            "Month": pc.month(occurred.day).cast(INTEGER),
            "Day": pc.day(occurred.day).cast(INTEGER),
            "Time of Crime": occurred.time,
            "Location": _location(batch.values, text),
        }
    )


def _parse_iucr(text: pa.Array) -> pa.Array:
    """Put back the zero that a spreadsheet took off."""
    code = pc.ascii_upper(parse_key(text))
    return pc.if_else(pc.match_substring_regex(code, r"^\d"), pc.utf8_lpad(code, 4, "0"), code)


def _parse_type(text: pa.Array) -> pa.Array:
    names = pc.utf8_upper(unless_blank(text, parse_text(text))).to_pylist()
    return pa.array([RENAMED_TYPES.get(name, name) for name in names], TEXT)


# The columns whose values are given one spelling.
SPELLINGS = {"IUCR": _parse_iucr, "Primary Type": _parse_type}


def coordinates_in(location: pa.Array) -> dict[str, pd.Series]:
    """Find the coordinates in `(latitude, longitude)` or `POINT (longitude latitude)`."""
    point = pc.extract_regex(location, _POINT)
    first, second = pc.struct_field(point, "first"), pc.struct_field(point, "second")
    swapped = pc.not_equal(pc.struct_field(point, "wkt"), "")
    # What is not a point stays as it is, to be noted as unreadable.
    return {
        "Latitude": to_series(pc.coalesce(pc.if_else(swapped, second, first), location)),
        "Longitude": to_series(pc.coalesce(pc.if_else(swapped, first, second), location)),
    }


def _location(values: Mapping[str, pa.Array], text: pd.DataFrame) -> pa.Array:
    latitude, longitude = (
        _spell(values[name], to_array(text[name]) if name in text else values[name].cast(TEXT))
        for name in ("Latitude", "Longitude")
    )
    # Arrow joins five pieces more slowly than it joins two and adds the brackets.
    point = pc.binary_join_element_wise(latitude, longitude, ", ")
    closed = pc.binary_replace_slice(point, _PAST_THE_END, _PAST_THE_END, ")")
    return pc.binary_replace_slice(closed, 0, 0, "(")


def _spell(degrees: pa.Array, given: pa.Array) -> pa.Array:
    """Spell numbers as Python does. That is slow, so text that is already so spelled is kept."""
    known = to_mask(degrees.is_valid())
    other = known & ~_is_shortest(given.fill_null(""))
    spelled = only_where(degrees.is_valid(), given)
    if not other.any():
        return spelled
    degrees = degrees.filter(other)
    digits, whole = degrees.cast(TEXT), pc.equal(degrees, pc.trunc(degrees))
    digits = pc.if_else(whole, pc.binary_join_element_wise(digits, ".0", ""), digits)
    return pc.replace_with_mask(spelled, pa.array(other), digits)


def _is_shortest(numbers: pa.Array) -> np.ndarray:
    """Mark the degrees in Chicago that are spelled like `-87.62`, with no zero at the end."""
    if bytes_of(numbers).max(initial=0) > ord("9"):
        return np.zeros(len(numbers), bool)
    point = 2 + (characters_at(numbers, 0) == ord("-"))
    places = pc.binary_length(numbers).to_numpy() - point - 1
    has_point = characters_at(numbers, point) == ord(".")
    return has_point & (places <= _EXACT_PLACES) & (characters_at(numbers, -1) > ord("0"))
