"""Read the time of a crime from a column of its own, where `Date` has only the day."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.lib.cleaning.dates import cut_in_two, parse_moments
from crime_weather.lib.cleaning.values import as_ascii, is_blank, only_where, per_distinct
from crime_weather.lib.dataset import Dataset
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_mask
from crime_weather.lib.readers.records import TableHeader
from crime_weather.lib.schema import SOURCE

TIME_COLUMN = "Time of Crime"
# Half of all crimes are after 13:00, so this many without one are no chance.
TIMES_TO_JUDGE_A_CLOCK = 50
_MIDNIGHT = r"(?i)^[ t]?(0?0:00(:00)?(\.0+)?|12:00(:00)?(\.0+)? ?am) ?(z|utc|[+-][\d:]+)?$"
# The ways to spell a time that are not a clock's, each with what makes it one.
_RESPELLINGS = {
    # Excel, pandas and databases put a made-up day in front.
    r"^[^:]*[ T](\d\d?:)": r"\1",
    r"^(\d\d?)(\d\d)$": r"\1:\2",
    r"(?i)^(\d\d?) ?([ap]m)$": r"\1:00 \2",
}


def with_times(dates: pa.Array, times: pa.Array) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """Return the dates with their times, and mark the times that are needed and the unreadable.

    A date that has a time of its own keeps it, unless that is a midnight which stands for none.
    """
    days, own_times = cut_in_two(dates)
    is_bare = to_mask(pc.equal(own_times, ""))
    at_midnight = to_mask(pc.match_substring_regex(own_times, _MIDNIGHT))
    clock = _clock_times(times)
    readable = to_mask(clock.is_valid())
    lacks_time = is_bare | (at_midnight & (readable | (is_bare | at_midnight).all()))
    joined = pc.coalesce(pc.binary_join_element_wise(days, clock, " "), days)
    needed = lacks_time & ~to_mask(is_blank(times))
    dates = pc.if_else(lacks_time & ~to_mask(is_blank(dates)), joined, dates)
    return dates, needed, needed & ~readable


def check_whole_clock(crimes: Dataset, tables: Iterable[TableHeader]) -> None:
    """Stop at a column of times that was cut off from its AM and PM."""
    if not (names := [table.name for table in tables if TIME_COLUMN in table.columns]):
        return
    rows = crimes.to_arrow([SOURCE, TIME_COLUMN])
    hours = pa.table({"file": rows[SOURCE].cast(pa.string()), "hour": pc.hour(rows[TIME_COLUMN])})
    spans = hours.group_by("file").aggregate([("hour", "min_max"), ("hour", "count")])
    for span in spans.to_pylist():
        is_judged = span["file"] in names and span["hour_count"] >= TIMES_TO_JUDGE_A_CLOCK
        if is_judged and span["hour_min_max"] == {"min": 1, "max": 12}:
            raise DataError(
                f"{span['file']}: all its times are from 1:00 to 12:59, so they have lost their AM "
                f'and PM. Export them whole, or set CW_CRIME_COLUMNS="{TIME_COLUMN}=" to do '
                "without them."
            )


@per_distinct
def _clock_times(text: pa.Array) -> pa.Array:
    """Return each time as a date can take it, or null if it is none."""
    text = as_ascii(text)
    for pattern, replacement in _RESPELLINGS.items():
        text = pc.replace_substring_regex(text, pattern, replacement)
    on_any_day = parse_moments(pc.binary_join_element_wise("2020-01-01", text, " "), False)
    return only_where(on_any_day.time.is_valid(), text)
