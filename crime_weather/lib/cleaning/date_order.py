"""Settles whether a file puts the day or the month first, from all of its dates."""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.lib.cleaning.dates import cut_in_two, plain_timestamps, read_day
from crime_weather.lib.cleaning.settling import settle
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_mask
from crime_weather.lib.wording import excerpt

_PORTAL_DAY = re.compile(r"\d\d/\d\d/\d{4} ")
_NUMERIC_DAY = r"^\d\d?[-/. ]+\d\d?[-/. ]"
_PORTAL_TIME = r"^\d\d:\d\d:\d\d [AP]M$"
# Up to this many dates in the other order are slips, to be rejected. More are a mixed file.
MOST_SLIPS, SLIP_SHARE = 20, 0.05


@dataclass(frozen=True)
class DateSurvey:
    """What some dates show. The surveys of a file's batches add up to the file's."""

    month_first: int = 0
    day_first: int = 0
    month_first_example: str = ""
    day_first_example: str = ""
    # A date that reads both ways and is not in the portal's spelling.
    open_example: str = ""
    latest: date = date.min
    # Of the main date column alone: the dates that Excel may have made, since they spell out a day
    # of 12 or less; those that it would have left as text; and those that it would not have.
    converted: int = 0
    left_as_text: int = 0
    others: int = 0

    def __add__(self, other: Self) -> "DateSurvey":
        return DateSurvey(
            self.month_first + other.month_first,
            self.day_first + other.day_first,
            self.month_first_example or other.month_first_example,
            self.day_first_example or other.day_first_example,
            self.open_example or other.open_example,
            max(self.latest, other.latest),
            self.converted + other.converted,
            self.left_as_text + other.left_as_text,
            self.others + other.others,
        )


def survey_dates(columns: Iterable[pa.Array]) -> DateSurvey:
    """The main date column comes first."""
    main, *others = [_survey_column(text.fill_null("")) for text in columns] or [DateSurvey()]
    return sum((replace(other, converted=0, left_as_text=0, others=0) for other in others), main)


def settle_date_order(
    surveys: Mapping[str, DateSurvey], headers: Mapping[str, Hashable], setting: bool | None
) -> dict[str, bool]:
    """Whether each file puts the day first."""
    own = {name: _own_order(name, survey) for name, survey in surveys.items()}
    settled = settle(own, headers, setting)
    for name, day_first in settled.items():
        if day_first is None and surveys[name].open_example:
            raise DataError(
                f"{name}: nothing in the file shows whether a date such as "
                f"{excerpt(surveys[name].open_example)} has the day or the month first. "
                "Set CW_DAY_FIRST=1 for the day, or CW_DAY_FIRST=0 for the month."
            )
    # What is still open is in the portal's spelling, or reads the same both ways.
    return {name: bool(day_first) for name, day_first in settled.items()}


def _survey_column(text: pa.Array) -> DateSurvey:
    if (plain := plain_timestamps(text)) is not None:
        early = pc.less_equal(pc.day(plain), 12)
        latest = pc.max(plain).as_py().date()
        return DateSurvey(latest=latest, converted=early.true_count, others=early.false_count)
    distinct, counts = text.value_counts().flatten()
    days, times = cut_in_two(distinct)
    days = days.dictionary_encode()
    spellings, codes = days.dictionary.to_pylist(), days.indices.to_numpy()
    readings = [read_day(spelling) for spelling in spellings]

    def where(flags: Iterable[object]) -> np.ndarray:
        return np.array([bool(flag) for flag in flags], bool)[codes]

    def example(found: np.ndarray) -> str:
        return distinct[int(found.argmax())].as_py() if found.any() else ""

    def count(found: np.ndarray) -> int:
        return int(counts.to_numpy()[found].sum())

    month_first = where(r.month_first and not r.day_first for r in readings)
    day_first = where(r.day_first and not r.month_first for r in readings)
    readable = where(map(all, readings))
    converted = where(day and day.day <= 12 for day, _ in readings)
    converted &= ~to_mask(pc.match_substring_regex(days.dictionary, _NUMERIC_DAY))[codes]
    open_example = ""
    # Only a file that shows neither order can be left open.
    if not (month_first.any() or day_first.any()):
        both_ways = where(all(r) and r.month_first != r.day_first for r in readings)
        portal_time = to_mask(pc.match_substring_regex(times, _PORTAL_TIME))
        portal = where(map(_PORTAL_DAY.fullmatch, spellings)) & portal_time
        open_example = example(both_ways & ~portal)
    return DateSurvey(
        count(month_first),
        count(day_first),
        example(month_first),
        example(day_first),
        open_example,
        max((day for pair in readings for day in pair if day), default=date.min),
        converted=count(converted),
        left_as_text=count(month_first | day_first),
        others=count(readable & ~converted),
    )


def _own_order(name: str, survey: DateSurvey) -> bool | None:
    if min(survey.converted, survey.left_as_text) > MOST_SLIPS and not survey.others:
        raise DataError(
            f"{name}: its dates up to the 12th are spelled unlike the later ones, such as "
            f"{excerpt(survey.month_first_example or survey.day_first_example)}. Excel does that "
            "when it swaps their day and month. Use the file as it was before Excel saved it."
        )
    fewer, more = sorted([survey.month_first, survey.day_first])
    if fewer > min(MOST_SLIPS, SLIP_SHARE * more):
        raise DataError(
            f"{name}: it mixes dates that have the month first, such as "
            f"{excerpt(survey.month_first_example)}, with dates that have the day first, such as "
            f"{excerpt(survey.day_first_example)}, so the others could be either. "
            "Export it again with one date format, or split it into a file for each."
        )
    return survey.day_first > survey.month_first if more else None
