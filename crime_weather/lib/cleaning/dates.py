"""Parse dates and times, however they are spelled.

A column has few distinct days and few distinct times of day, so each value is cut in two and
each distinct half is parsed once.
"""

import calendar
import re
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache
from itertools import chain
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.lib.cleaning.values import as_ascii, only_where
from crime_weather.lib.frames import to_mask
from crime_weather.lib.schema import DATE, INTEGER, TEXT, TIME, TIMESTAMP

_MONTH_NUMBERS = {
    name[:letters].lower(): number
    for number, name in enumerate(calendar.month_name)
    for letters in (3, 4, None)
    if name
}
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+")
_COMPACT_DAY = re.compile(r"(\d{4})(\d\d)(\d\d)t?")
_STATA_DAY = re.compile(r"(\d\d?)([a-z]{3})(\d{4})")
_DAY = re.compile(r"(\d{1,4}|[a-z]+)[-/., ]+(\d{1,2}|[a-z]+)[-/., ]+(\d{1,4})[t., ]*")
_TIME = (
    r"(?i)^[ t]?(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,]\d+)?)?"
    r" *(?:(?P<half>[ap])\.? ?m\.?)?"
    r" *(?:(?P<zone>z|utc|gmt|(?P<sign>[+-])(?P<zone_hour>[01]\d)(?::?(?P<zone_minute>[0-5]\d))?)"
    r"|(?P<abbreviation>[a-z]{1,2}[sd]t))?$"
)
# Not `-00:00`, by which RFC 3339 means a time that was converted to UTC.
_UTC_MARK = r"(?i) *(z|utc|gmt|\+00(:?00)?)$"
EPOCH = date(1970, 1, 1)
_DAY_SECONDS = 86_400
_PLAIN_LENGTH = len("2013-01-31 15:11:48")
_GLANCE = 3_000
# Years at the calendar's very ends overflow when they change zone.
_YEARS = range(1000, 9999)


class Readings(NamedTuple):
    """The day that a text means in each order; None where it means none."""

    month_first: date | None
    day_first: date | None


class Spellings(NamedTuple):
    """A column of dates as dictionaries of days and of times or, if all is plain, as parsed."""

    days: pa.Array = None
    times: pa.Array = None
    plain: pa.Array = None
    # For each distinct day, in two rows: read month first, and day first. 0 stands for none.
    ordinals: np.ndarray = np.empty((2, 0), np.int32)


@dataclass(frozen=True)
class Moments:
    day: pa.Array
    time: pa.Array  # Null where the text is a date alone.

    @property
    def timestamp(self) -> pa.Array:
        since_midnight = self.time.cast(pa.int64()).fill_null(0).cast(pa.duration("us"))
        return pc.add(self.day.cast(TIMESTAMP), since_midnight)


def cut_in_two(text: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Cut two characters before the first colon, which is where the hour starts."""
    text = as_ascii(text)
    _, offsets, characters = text.buffers()
    bounds = np.frombuffer(offsets, np.int32)[text.offset : text.offset + len(text) + 1]
    colon = pc.find_substring(text, ":").to_numpy()
    # Arrow cannot cut each value at another place, but new offsets over its characters can.
    cuts = np.empty(2 * len(text) + 1, np.int32)
    cuts[0::2] = bounds
    cuts[1::2] = np.where(colon >= 2, bounds[:-1] + colon - 2, bounds[1:])
    halves = pa.Array.from_buffers(TEXT, 2 * len(text), [None, pa.py_buffer(cuts), characters])
    days, times = (halves.take(np.arange(first, len(halves), 2)) for first in (0, 1))
    return days, times


def read_day(text: str) -> Readings:
    text = _WEEKDAY.sub("", text.lower().strip())
    match = _DAY.fullmatch(text) or _COMPACT_DAY.fullmatch(text) or _STATA_DAY.fullmatch(text)
    if not match:
        return Readings(None, None)
    first, second, third = match.groups()
    if first.isalpha():
        day = _day(third, first, second)
    elif len(first) == 4:
        day = _day(first, second, third)
    elif second.isalpha():
        day = _day(third, second, first)
    else:
        return Readings(_day(third, first, second), _day(third, second, first))
    return Readings(day, day)


def _day_ordinals(texts: pa.Array) -> np.ndarray:
    pairs = chain.from_iterable(map(_ordinals, texts.to_numpy(zero_copy_only=False)))
    return np.fromiter(pairs, np.int32).reshape(-1, 2).T


@lru_cache(maxsize=2**16)
def _ordinals(text: str) -> tuple[int, ...]:
    return tuple(day.toordinal() if day else 0 for day in read_day(text))


def plain_timestamps(text: pa.Array) -> pa.Array | None:
    """Parse the column at speed, if all of it is blank or spelled `2013-01-31 15:11:48`."""
    lengths = pc.binary_length(text)
    filled = pc.equal(lengths, _PLAIN_LENGTH)
    if not filled.true_count or not pc.all(pc.or_(filled, pc.equal(lengths, 0))).as_py():
        return None
    try:
        moments = only_where(filled, text).cast(TIMESTAMP)
    except pa.ArrowInvalid:
        return None
    years = (pc.year(extreme).as_py() for extreme in pc.min_max(moments).values())
    return moments if all(year in _YEARS for year in years) else None


def split_dates(text: pa.Array) -> Spellings:
    """Cut each value into its day and its time, and number the distinct ones of each."""
    if (plain := plain_timestamps(text)) is not None:
        return Spellings(plain=plain)
    # Where whole values repeat, as the times of bulk updates do, each is cut only once.
    if len(text) > _GLANCE and len(text[:_GLANCE].unique()) < _GLANCE / 3:
        whole = text.dictionary_encode()
        days, times = (half.dictionary_encode() for half in cut_in_two(whole.dictionary))
        days, times = days.take(whole.indices), times.take(whole.indices)
    else:
        days, times = (half.dictionary_encode() for half in cut_in_two(text))
    return Spellings(days, times, ordinals=_day_ordinals(days.dictionary))


def parse_moments(text: pa.Array, day_first: bool, into: ZoneInfo | None = None) -> Moments:
    """Parse dates. A time that names its zone is moved `into` another, or with None stays."""
    return read_moments(split_dates(text), day_first, into)


def read_moments(spellings: Spellings, day_first: bool, into: ZoneInfo | None) -> Moments:
    days, times, plain, both_ways = spellings
    if plain is not None:
        return Moments(plain.cast(DATE), plain.cast(TIME))
    ordinals = both_ways[int(day_first)]
    day = pa.array(ordinals - EPOCH.toordinal(), mask=ordinals == 0).view(DATE)
    seconds, zone = _read_times(times.dictionary, into)
    readable = pc.or_(seconds.is_valid(), pc.equal(times.dictionary, ""))
    day = only_where(readable.take(times.indices), day.take(days.indices))
    seconds = seconds.take(times.indices)
    if into and zone.null_count < len(zone):
        day, seconds = _moved(day, seconds, zone.take(times.indices), into)
    return Moments(day, only_where(day.is_valid(), seconds).cast(pa.time32("s")).cast(TIME))


def marked_as_utc(spellings: Spellings) -> np.ndarray | None:
    """Mark the values that say they are in UTC, or return None if none does."""
    if spellings.plain is not None:
        return None
    marked = to_mask(pc.match_substring_regex(spellings.times.dictionary, _UTC_MARK))
    return marked[spellings.times.indices.to_numpy()] if marked.any() else None


def without_utc_marks(spellings: Spellings) -> Spellings:
    """Drop each `Z`, `UTC` and `+00:00`, so that the times stay as they are written."""
    bare = pc.replace_substring_regex(spellings.times.dictionary, _UTC_MARK, "")
    return spellings._replace(times=pa.DictionaryArray.from_arrays(spellings.times.indices, bare))


def _day(year: str, month: str, day: str) -> date | None:
    try:
        if len(year) == 2:
            year = ("19" if year >= "69" else "20") + year
        if int(year) not in _YEARS:
            return None
        return date(int(year), _MONTH_NUMBERS.get(month) or int(month), int(day))
    except ValueError:
        return None


def _read_times(text: pa.Array, into: ZoneInfo | None) -> tuple[pa.Array, pa.Array]:
    """Return seconds since midnight, and seconds ahead of UTC where an offset is given."""
    fields = pc.extract_regex(text, _TIME)

    def field(name: str) -> pa.Array:
        return pc.struct_field(fields, name).fill_null("")

    def number(name: str) -> np.ndarray:
        return pc.ascii_lpad(field(name), 1, "0").cast(INTEGER).to_numpy()

    hour = number("hour")
    morning, afternoon = (to_mask(pc.equal(pc.ascii_lower(field("half")), half)) for half in "ap")
    readable = to_mask(fields.is_valid()) & (hour <= np.where(morning, 12, 23))
    if into:
        # An abbreviation such as CST means several zones, so only this zone's own are read.
        own = ["", *(str(datetime(2020, month, 1, tzinfo=into).tzname()) for month in (1, 7))]
        readable &= to_mask(pc.is_in(pc.ascii_upper(field("abbreviation")), pa.array(own)))
    hour = np.select([morning, afternoon], [hour % 12, hour % 12 + 12], hour)
    seconds = hour * 3600 + number("minute") * 60 + number("second")
    zone = number("zone_hour") * 3600 + number("zone_minute") * 60
    zone = np.where(to_mask(pc.equal(field("sign"), "-")), -zone, zone)
    return (
        pa.array(seconds, INTEGER, mask=~readable),
        pa.array(zone, INTEGER, mask=to_mask(pc.equal(field("zone"), ""))),
    )


def _moved(
    day: pa.Array, seconds: pa.Array, zone: pa.Array, into: ZoneInfo
) -> tuple[pa.Array, pa.Array]:
    midnight = pc.multiply(day.cast(INTEGER).cast(pa.int64()), _DAY_SECONDS)
    utc = pc.subtract(pc.add(midnight, seconds), zone)
    # In pandas, because Arrow cannot use Python's time zone data on Windows.
    moments = pd.DatetimeIndex(utc.fill_null(0).to_numpy().astype("datetime64[s]"), tz="UTC")
    wall = moments.tz_convert(into).tz_localize(None).to_numpy().astype(np.int64)
    new_day, new_seconds = (pa.array(part, INTEGER) for part in np.divmod(wall, _DAY_SECONDS))
    zoned = utc.is_valid()
    return pc.if_else(zoned, new_day.cast(DATE), day), pc.if_else(zoned, new_seconds, seconds)
