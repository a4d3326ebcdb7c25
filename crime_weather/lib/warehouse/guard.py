"""Decides whether a new load lacks too much of what the table holds now."""

from collections.abc import Mapping
from datetime import date

from crime_weather.lib.wording import counted, date_ranges

LOST_ROW_SHARE = 0.10
# This many days may go, and the oldest this many at any size, so that a rolling window works.
LOST_DAYS = 7
SUBSTANTIAL_DAY_ROWS = 50


def lost_days(before: Mapping[date, int], after: Mapping[date, int]) -> list[date]:
    return sorted(before.keys() - after.keys())


def too_many_rows_lost(before: int, after: int) -> str | None:
    if before - after <= LOST_ROW_SHARE * before:
        return None
    return f"shrink from {before:,} rows to {after:,}, which is by over {LOST_ROW_SHARE:.0%}"


def too_much_lost(before: Mapping[date, int], after: Mapping[date, int]) -> str | None:
    """What the table would do, in words, if that is too much. Both arguments are rows by day."""
    lost = lost_days(before, after)
    oldest = set(sorted(before)[:LOST_DAYS])
    substantial = any(before[day] >= SUBSTANTIAL_DAY_ROWS and day not in oldest for day in lost)
    losses = [too_many_rows_lost(sum(before.values()), sum(after.values()))]
    if len(lost) > LOST_DAYS or substantial:
        rows = counted(sum(before[day] for day in lost), "row")
        losses.append(f"lose {counted(len(lost), 'day')} with {rows} ({date_ranges(lost, 5)})")
    return " and ".join(filter(None, losses)) or None
