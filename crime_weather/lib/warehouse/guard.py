"""The limits on what a load may lose, and the stop for one that would lose more."""

from collections.abc import Mapping, Sequence
from datetime import date

from crime_weather.lib.checks import SHRINK_CHECK
from crime_weather.lib.errors import DataError
from crime_weather.lib.run_settings import RunSettings
from crime_weather.lib.wording import counted, date_ranges, some_of

LOST_ROWS_SHARE, LOST_OF_A_DAY_SHARE, BLANKED_SHARE = 0.01, 0.25, 0.20
ALWAYS_ALLOWED, LOST_DAYS = 20, 7


def is_over(lost: float, total: float, share: float) -> bool:
    return lost > max(ALWAYS_ALLOWED, share * total)


def row_losses(removed: int, total: int) -> list[str]:
    """Say what the table would do, if it would lose too many rows. So do the functions below."""
    if not is_over(removed, total, LOST_ROWS_SHARE):
        return []
    return [f"lose {removed:,} of its {total:,} rows, which is over {LOST_ROWS_SHARE:.0%}"]


def net_losses(removed: int, total: int) -> list[str]:
    """Judge a table that mirrors its input, and must not be halved however small it is."""
    halved = [f"lose {removed:,} of its {total:,} rows"] if removed > total / 2 else []
    return row_losses(removed, total) or halved


def day_losses(
    before: Mapping[date, int], removed: Mapping[date, int], lost: Sequence[date]
) -> list[str]:
    """`lost` are the days of which no row would be left."""
    if len(lost) > LOST_DAYS:
        return [f"lose {counted(len(lost), 'whole day')} ({date_ranges(lost, 5)})"]
    cut = [day for day, rows in removed.items() if is_over(rows, before[day], LOST_OF_A_DAY_SHARE)]
    if not cut:
        return []
    return [
        f"lose over a quarter of the rows of {counted(len(cut), 'day')} ({date_ranges(cut, 5)})"
    ]


def value_losses(filled: Mapping[str, int], blanked: Mapping[str, float]) -> list[str]:
    columns = [
        f"{count:,.0f} of the {filled[name]:,} values of {name}"
        for name, count in blanked.items()
        if is_over(count, filled.get(name, 0), BLANKED_SHARE)
    ]
    return [f"lose {some_of(columns, 4)} to blanks"] if columns else []


def check_losses(
    run: RunSettings, files: str, table: str, losses: Sequence[str], deleted: int, advice: str = ""
) -> None:
    """Stop unless the run accepts losses. `advice` is the harmless way out, if there is one."""
    if not losses or run.settings.allow_shrink:
        return
    switch = (
        "with `allow_shrink: true` in the Launchpad" if run.is_from_ui else "with CW_ALLOW_SHRINK=1"
    )
    advice = advice or "A file may be incomplete or out of date: get it again."
    raise DataError(
        f"With {files}, {table} would {', and '.join(losses)}. Nothing was changed. {advice} To "
        f"accept the change, run once {switch}, which would delete {counted(deleted, 'row')}.",
        SHRINK_CHECK,
    )
