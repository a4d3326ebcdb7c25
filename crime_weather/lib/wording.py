"""Turn lists and dates into short phrases for messages."""

from collections.abc import Iterable
from datetime import date, timedelta


def some_of(items: Iterable[object], most: int = 5) -> str:
    """`a, b, c and 4 more`"""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def spans(days: Iterable[date]) -> list[tuple[date, date]]:
    """Return the first and last day of each unbroken run."""
    runs: list[tuple[date, date]] = []
    for day in sorted(days):
        continues = runs and day - runs[-1][1] == timedelta(days=1)
        runs.append((runs.pop()[0] if continues else day, day))
    return runs


def date_ranges(days: Iterable[date], most: int = 10) -> str:
    """`2020-01-01 to 2020-01-31, 2020-03-05`"""
    return some_of(
        (first if first == last else f"{first} to {last}" for first, last in spans(days)), most
    )


def counted(number: int, noun: str) -> str:
    """`1 day`, `1,200 days`"""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + "..."


def excerpt(text: str, most: int = 60) -> str:
    """Quote a file's own text, shortened and with control characters made visible."""
    return repr(shortened(text, most))
