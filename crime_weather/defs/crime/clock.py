"""Tell times that are truly UTC from Chicago's own clock times that are merely marked so.

Reports bunch at midnight and noon, which stand in for an unknown time, and are fewest about 05:00.
The reading that shows both is the right one.
"""

import math
from collections.abc import Mapping, Sequence

from crime_weather.lib.cleaning.date_order import DateSurvey
from crime_weather.lib.cleaning.settling import settle
from crime_weather.lib.cleaning.utc_times import MINUTES, UtcTimes
from crime_weather.lib.errors import DataError
from crime_weather.lib.readers.records import TableHeader

FEWEST_TIMES, FEWEST_MIDNIGHTS = 100, 20
# An extract of one morning would show a quiet afternoon.
FEWEST_HOURS = 22
# In standard deviations: how far the two signs together must favour a reading, and how far each.
CLEAR_LEAD, OWN_LEAD = 4.5, 2
# A sign this lopsided is enough, if the other hardly leans against it. A milder one is not, since
# homicides are somewhat commoner at 05:00 than at 10:00.
CLEAR_RATIO, CONTRARY_LEAD = 1.9, -0.5
_BUNCHED_MINUTES, _QUIET_MINUTES = (0, 1, 12 * 60), slice(3 * 60, 7 * 60)


def files_with_false_utc(
    surveys: Mapping[str, Mapping[str, DateSurvey]],
    headers: Mapping[str, TableHeader],
    setting: bool | None,
) -> set[str]:
    """Return the files whose times are Chicago's, though marked as UTC. Stop if that is open."""
    own = {
        name: are_truly_utc(columns["Date"].marked_utc)
        for name, columns in surveys.items()
        if any(survey.marked_utc.count for survey in columns.values())
    }
    settled = settle(own, {name: header.cells for name, header in headers.items()}, setting)
    for name, is_utc in settled.items():
        if is_utc is None:
            raise DataError(
                f"{name}: its times are marked as UTC, but BigQuery, R and dlt mark Chicago's own "
                "times so, and its hours do not show which these are. Set CW_TIMES_ARE_UTC=0 if "
                "they read as on the city's portal, or CW_TIMES_ARE_UTC=1 if they were converted."
            )
    return {name for name, is_utc in settled.items() if not is_utc}


def are_truly_utc(times: UtcTimes) -> bool | None:
    """Tell whether times that are marked as UTC are so, or return None if they leave it open."""
    written, converted = times.as_written, times.converted
    # Dates alone, given a time by the program that saved them.
    if times.count >= FEWEST_MIDNIGHTS and times.count in (written[0], converted[0]):
        return times.count == converted[0]
    hours = sum(any(written[start : start + 60]) for start in range(0, MINUTES, 60))
    if times.count < FEWEST_TIMES or hours < FEWEST_HOURS:
        return None
    if _is_clearly_better(converted, written):
        return True
    return False if _is_clearly_better(written, converted) else None


def _is_clearly_better(reading: Sequence[int], other: Sequence[int]) -> bool:
    bunched = [sum(counts[minute] for minute in _BUNCHED_MINUTES) for counts in (reading, other)]
    quiet = [sum(counts[_QUIET_MINUTES]) for counts in (other, reading)]
    leads = [(more - fewer) / math.sqrt(max(1, more + fewer)) for more, fewer in (bunched, quiet)]
    is_lopsided = any(
        more >= CLEAR_RATIO * fewer and lead >= OWN_LEAD
        for (more, fewer), lead in zip((bunched, quiet), leads, strict=True)
    )
    return sum(leads) >= CLEAR_LEAD and min(leads) >= (CONTRARY_LEAD if is_lopsided else OWN_LEAD)
