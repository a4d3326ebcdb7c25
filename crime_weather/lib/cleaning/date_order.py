"""Settle whether a file puts the day or the month first, from all of its dates."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.lib.cleaning.dates import EPOCH, Spellings
from crime_weather.lib.cleaning.settling import settle
from crime_weather.lib.cleaning.utc_times import UtcTimes
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_mask
from crime_weather.lib.readers.records import TableHeader
from crime_weather.lib.wording import excerpt

_NUMERIC_DAY = r"^\d\d?[-/. ]+\d\d?[-/. ]"
# Padded, with slashes and a 12-hour clock, a date is spelled as US data portals do: month first.
_US_DAY, _US_TIME = r"^\d\d/\d\d/\d{4} $", r"^\d\d:\d\d:\d\d [AP]M$"
# Up to this many dates in the other order are slips, to be rejected. More are a mixed file.
MOST_SLIPS, SLIP_SHARE = 20, 0.05


@dataclass(frozen=True)
class DateSurvey:
    """What some dates show. The surveys of a file's batches add up to the file's."""

    month_first: int = 0
    day_first: int = 0
    month_first_example: str = ""
    day_first_example: str = ""
    # A date that reads both ways and is not in the US spelling.
    open_example: str = ""
    latest: date = date.min
    # The dates that Excel may have made, since they spell out a day of 12 or less; and the others
    # that it would not have left as text.
    converted: int = 0
    others: int = 0
    marked_utc: UtcTimes = field(default_factory=UtcTimes)

    def __add__(self, other: Self) -> "DateSurvey":
        return DateSurvey(
            self.month_first + other.month_first,
            self.day_first + other.day_first,
            self.month_first_example or other.month_first_example,
            self.day_first_example or other.day_first_example,
            self.open_example or other.open_example,
            max(self.latest, other.latest),
            self.converted + other.converted,
            self.others + other.others,
            self.marked_utc + other.marked_utc,
        )


def survey_dates(spellings: Spellings, files: Iterable[slice]) -> list[DateSurvey]:
    """Survey a column's dates, for each file that has rows in the batch."""
    if spellings.plain is not None:
        return [_survey_plain(spellings.plain[rows]) for rows in files]
    days, times = spellings.days, spellings.times
    as_month_first, as_day_first = spellings.ordinals
    month_first, day_first = as_day_first == 0, as_month_first == 0
    readable = ~month_first & ~day_first
    month_first, day_first = month_first & ~day_first, day_first & ~month_first
    is_numeric = to_mask(pc.match_substring_regex(days.dictionary, _NUMERIC_DAY))
    day_of_month = pc.day(pa.array(as_month_first - EPOCH.toordinal()).view(pa.date32()))
    converted = ~is_numeric & (as_month_first > 0) & (day_of_month.to_numpy() <= 12)
    day_codes, time_codes = days.indices.to_numpy(), times.indices.to_numpy()

    def survey(rows: slice) -> DateSurvey:
        codes = day_codes[rows]
        counts = np.bincount(codes, minlength=len(days.dictionary))

        def example(marked: np.ndarray) -> str:
            at = rows.start + int(marked.argmax())
            return days[at].as_py() + times[at].as_py() if marked.any() else ""

        shown = [int(counts[order].sum()) for order in (month_first, day_first)]
        open_example = ""
        # Only a file that shows neither order can be left open.
        if not any(shown):
            us_day = to_mask(pc.match_substring_regex(days.dictionary, _US_DAY))[codes]
            us_time = to_mask(pc.match_substring_regex(times.dictionary, _US_TIME))
            both_ways = (readable & (as_month_first != as_day_first))[codes]
            open_example = example(both_ways & ~(us_day & us_time[time_codes[rows]]))
        return DateSurvey(
            shown[0],
            shown[1],
            example(month_first[codes]) if shown[0] else "",
            example(day_first[codes]) if shown[1] else "",
            open_example,
            date.fromordinal(np.maximum(as_month_first, as_day_first)[counts > 0].max(initial=1)),
            converted=int(counts[converted].sum()),
            others=int(counts[readable & ~converted].sum()),
        )

    return [survey(rows) for rows in files]


def settle_date_order(
    surveys: Mapping[str, Mapping[str, DateSurvey]],
    headers: Mapping[str, TableHeader],
    setting: bool | None,
) -> dict[str, bool]:
    """Tell for each file, from the surveys of its columns, whether it puts the day first."""
    for name, columns in surveys.items():
        for survey in columns.values():
            _check_not_half_converted(name, survey, headers[name].is_sheet)
    totals = {name: sum(columns.values(), DateSurvey()) for name, columns in surveys.items()}
    own = {name: _own_order(name, survey) for name, survey in totals.items()}
    settled = settle(own, {name: header.cells for name, header in headers.items()}, setting)
    for name, day_first in settled.items():
        if day_first is None and totals[name].open_example:
            raise DataError(
                f"{name}: nothing in the file shows whether a date such as "
                f"{excerpt(totals[name].open_example)} has the day or the month first. "
                "Set CW_DAY_FIRST=1 for the day, or CW_DAY_FIRST=0 for the month."
            )
    # What is still open is in the US spelling, or reads the same both ways.
    return {name: bool(day_first) for name, day_first in settled.items()}


def _survey_plain(moments: pa.Array) -> DateSurvey:
    days, counts = moments.cast(pa.date32()).drop_null().value_counts().flatten()
    converted = int(counts.to_numpy()[pc.day(days).to_numpy() <= 12].sum())
    return DateSurvey(
        latest=pc.max(days).as_py() or date.min,
        converted=converted,
        others=len(moments) - moments.null_count - converted,
    )


def _check_not_half_converted(name: str, survey: DateSurvey, is_sheet: bool) -> None:
    """Stop where Excel, set to the other order, swapped the dates it could and left the rest."""
    left_as_text = survey.month_first + survey.day_first
    # In a sheet, a date that is text beside dates that are cells is no slip.
    if min(survey.converted, left_as_text) > (0 if is_sheet else MOST_SLIPS) and not survey.others:
        raise DataError(
            f"{name}: its dates up to the 12th are spelled unlike the later ones, such as "
            f"{excerpt(survey.month_first_example or survey.day_first_example)}, so Excel has "
            "probably swapped day and month. Use the file as it was before Excel saved it."
        )


def _own_order(name: str, survey: DateSurvey) -> bool | None:
    fewer, more = sorted([survey.month_first, survey.day_first])
    if fewer > min(MOST_SLIPS, SLIP_SHARE * more):
        raise DataError(
            f"{name}: it mixes dates that have the month first, such as "
            f"{excerpt(survey.month_first_example)}, with dates that have the day first, such as "
            f"{excerpt(survey.day_first_example)}, so the others could be either. "
            "Export it again with one date format, or split it into a file for each."
        )
    return survey.day_first > survey.month_first if more else None
