"""Give each day of crimes its calendar and weather."""

from collections.abc import Iterable
from datetime import date

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.defs.report.schema import DAILY, DAILY_WEATHER
from crime_weather.lib.frames import to_frame, to_table
from crime_weather.lib.schema import arrow_schema

WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


def daily_rows(counts: pd.DataFrame, weather: pd.DataFrame) -> pd.DataFrame:
    """Add each day's calendar and weather to its counts."""
    days = to_table(counts).join(
        to_table(weather[["datetime", *DAILY_WEATHER]]), "Date", "datetime", join_type="inner"
    )
    days = days.sort_by("Date")
    names = pa.array(holiday_names(days["Date"].to_pylist()), pa.string())
    weekday = pc.day_of_week(days["Date"])
    columns = {name: days[name] for name in days.column_names} | {
        "year": pc.year(days["Date"]),
        "month": pc.month(days["Date"]),
        "weekday": pc.add(weekday, 1),
        "weekday_name": pa.array(WEEKDAYS).take(weekday),
        "is_holiday": names.is_valid(),
        "holiday": names,
    }
    return to_frame(pa.table(columns).select(list(DAILY.columns)).cast(arrow_schema(DAILY)))


def holiday_names(dates: Iterable[date]) -> list[str | None]:
    """Name the US federal holiday of each date, or the one that is observed on it."""
    # Not at the top, so that a run without the report's assets does not wait for it.
    import holidays

    federal = holidays.country_holidays("US", categories="government", language="en_US")
    return [federal.get(day) for day in dates]
