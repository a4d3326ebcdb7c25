"""Describe what the merged table holds after a load, for its page in the UI."""

from calendar import month_abbr
from collections import Counter
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any

import dagster as dg
import pyarrow as pa

from crime_weather.lib.checks import AssetCheck
from crime_weather.lib.metadata import as_table
from crime_weather.lib.wording import counted, date_ranges

WEATHER_CHECK = AssetCheck(
    "crimes_have_weather", "Every crime's day has weather. The others wait for it, and are counted."
)


def describe_days(rows: Mapping[date, int]) -> dict[str, Any]:
    """Return the table's dates, its gaps and its rows by month, from its rows by day."""
    if not rows:
        return {}
    first, last = min(rows), max(rows)
    calendar = (first + timedelta(n) for n in range((last - first).days + 1))
    gaps = [day for day in calendar if day not in rows]
    months: Counter[tuple[int, int]] = Counter()
    for day, count in rows.items():
        months[day.year, day.month] += count
    years = range(first.year, last.year + 1)
    grid = {month_abbr[m]: [f"{months[year, m]:,}" for year in years] for m in range(1, 13)}
    return {
        "date range": f"{first} to {last}",
        "rows by month": as_table(pa.table({"year": list(years), **grid})),
        "gaps": f"{counted(len(gaps), 'day')}: {date_ranges(gaps[::-1], 20)}" if gaps else "None",
    }


def weather_result(waiting: Mapping[date, int], weather: pa.Table) -> dg.AssetCheckResult:
    """Report how many crimes wait for weather before, within and after the weather's dates."""
    days = weather["datetime"].to_pylist() or [date.max]
    where = {"before": dict[date, int](), "within": dict[date, int](), "after": dict[date, int]()}
    for day, rows in waiting.items():
        where["before" if day < days[0] else "after" if day > days[-1] else "within"][day] = rows
    crimes = {name: sum(found.values()) for name, found in where.items()}
    parts = [
        f"{crimes[name]:,} {name} "
        f"({date_ranges(found, 5) if name == 'within' else _span(min(found), max(found))})"
        for name, found in where.items()
        if found
    ]
    finding = (
        f"No weather for {counted(sum(crimes.values()), 'crime')}. Of the weather's dates, "
        f"{_span(days[0], days[-1])}, they lie: {'; '.join(parts)}."
    )
    return WEATHER_CHECK.result(
        not waiting, finding if waiting else "Every crime has weather.", **crimes
    )


def _span(first: date, last: date) -> str:
    return str(first) if first == last else f"{first} to {last}"
