"""Decide, by the load mode, which rows of earlier loads stay. It is the same for either source."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from crime_weather.defs.merged.days import day_number, rows_by_day
from crime_weather.defs.merged.ledger import Layer
from crime_weather.defs.merged.settings import Mode
from crime_weather.lib.arrays import look_up
from crime_weather.lib.sources.listing import SourceFile, in_natural_order
from crime_weather.lib.versions import digest

ROLLED_OFF_DAYS = 7
# A day with less than this share of the usual day's rows is a stray, not the start of a file.
STRAY_SHARE = 0.1
_ALWAYS, _NEVER = (date.min, date.max), (date.max, date.min)


@dataclass(frozen=True)
class ListedFile:
    """A file that the source holds now. Its `digest` is None if it was skipped as bad."""

    file: SourceFile
    tables: Sequence[str]
    digest: str | None
    start: date | None


@dataclass(frozen=True)
class Listed:
    """A source as it is now."""

    address: str
    files: Sequence[ListedFile]
    covers: Callable[[str], bool]
    # The days that a feed was asked for, and whether it holds all that there is for them.
    span: tuple[date, date] | None = None
    is_complete: bool = False


@dataclass(frozen=True)
class Plan:
    """What a load does to a source's layers."""

    # Those of the earlier loads, and those that it adds.
    layers: list[Layer]
    # For each table that was read, its layer. One that is passed over has none.
    incoming: dict[str, Layer]
    added: set[int]
    # For each earlier layer, the first and last day of the rows that go.
    goes: dict[int, tuple[date, date]]
    # And the day before which they have merely rolled off its file's start.
    rolled_off: dict[int, date]
    # The earlier layers of files that came in a new version.
    revised: set[int]
    is_known: bool

    @property
    def unchanged(self) -> set[int]:
        return {layer.number for layer in self.incoming.values()} - self.added


def plan_load(
    stored: Sequence[Layer],
    listed: Listed,
    mode: Mode,
    dates: tuple[date, date] | None,
    undone: Collection[tuple[str, str]],
    days_of: Callable[[Collection[int]], Sequence[date]],
    numbers: Iterator[int],
) -> Plan:
    """Plan a load. `days_of` gives the days on which some stored layers have rows."""
    own = [old for old in stored if old.address == listed.address or listed.covers(old.location)]
    ranks = [old.source_rank for old in own] or [1 + old.source_rank for old in stored]
    by_location: dict[str, list[Layer]] = {}
    for old in stored:
        by_location.setdefault(old.location, []).append(old)
    wanted = [
        found
        for found in listed.files
        if found.digest and (found.file.location, found.file.version) not in undone
    ]
    # A source whose files are all passed over replaces nothing.
    nothing_new = bool(listed.files) and not wanted
    plan = Plan([], {}, set(), {}, {}, set(), is_known=bool(own))

    def settle(layers: Sequence[Layer], goes: tuple[date, date], **changes: object) -> None:
        first, last = dates or _ALWAYS
        for old in layers:
            plan.layers.append(old.model_copy(update=changes) if changes else old)
            plan.goes[old.number] = max(goes[0], first), min(goes[1], last)

    for found in wanted:
        file, earlier = found.file, by_location.pop(found.file.location, [])
        newest = [old for old in earlier if old.digest]
        if newest and newest[0].digest == found.digest and not dates:
            settle([o for o in earlier if not o.digest], _ALWAYS if mode == "replace" else _NEVER)
            settle(newest, _NEVER, version=file.version, address=listed.address)
            plan.incoming.update(zip(found.tables, plan.layers[-len(newest) :], strict=True))
            continue
        goes = _ALWAYS
        began = newest[0].start if newest else None
        if found.start and began and not listed.span:
            days = days_of([old.number for old in earlier]) if began < found.start else []
            if sum(began <= day < found.start for day in days) > ROLLED_OFF_DAYS:
                goes = (began, date.max) if mode == "keep" else _ALWAYS
            elif mode == "keep":
                goes = found.start, date.max
            else:
                plan.rolled_off.update({old.number: found.start for old in earlier})
        if listed.span and mode == "keep":
            goes = listed.span if listed.is_complete else _NEVER
        settle(earlier, _NEVER if mode == "add" else goes, digest="")
        plan.revised.update(old.number for old in earlier)
        for table in found.tables:
            plan.incoming[table] = layer = Layer(
                number=next(numbers),
                name=table,
                location=file.location,
                address=listed.address,
                source_rank=max([o.source_rank for o in earlier] or ranks, default=0),
                version=file.version,
                # A part of a file is not the file, so the next load takes all of it.
                digest=digest(found.digest, dates) if dates else str(found.digest),
                start=(began or found.start) if dates else found.start,
            )
            plan.layers.append(layer)
            plan.added.add(layer.number)

    passed_over = {found.file.location for found in listed.files}
    for location, earlier in by_location.items():
        goes = _NEVER
        if location in passed_over or nothing_new or mode == "add":
            pass
        elif mode == "replace" or not own:
            goes = _ALWAYS
        elif listed.span and listed.is_complete and listed.covers(location):
            goes = listed.span
        settle(earlier, goes)
    return plan


def staying(plan: Plan, layers: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Mark the stored rows, given by their layers and day numbers, that the plan leaves."""
    if all(first > last for first, last in plan.goes.values()):
        return np.ones(len(layers), bool)
    first, last = (
        by_layer({number: day_number(span[end]) for number, span in plan.goes.items()}, layers)
        for end in (0, 1)
    )
    return (days < first) | (days > last)


def rolled_off(plan: Plan, layers: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Mark the stored rows that go only because their file's first days have rolled off."""
    if not plan.rolled_off:
        return np.zeros(len(layers), bool)
    starts = {number: day_number(day) for number, day in plan.rolled_off.items()}
    return days < by_layer(starts, layers, np.iinfo(np.int32).min)


def start_of(days: np.ndarray) -> date | None:
    """Return the day on which rows with these day numbers begin, apart from strays."""
    if not (by_day := rows_by_day(days)):
        return None
    counts = list(by_day.values())
    usual = np.quantile(counts, 0.5, weights=counts, method="inverted_cdf")
    return next(day for day, rows in by_day.items() if rows >= STRAY_SHARE * usual)


def ranks_of(layers: Sequence[Layer]) -> dict[int, int]:
    """Rank layers as one input: by source, then in natural order of name, then by age."""
    places = in_natural_order({layer.location for layer in layers})
    place = {location: rank for rank, location in enumerate(places)}
    ordered = sorted(layers, key=lambda each: (each.source_rank, place[each.location], each.number))
    return {layer.number: rank for rank, layer in enumerate(ordered)}


def by_layer(values: Mapping[int, int], layers: np.ndarray, otherwise: int = 0) -> np.ndarray:
    """Return the value of each row's layer."""
    lookup = np.full(1 + max([*values, layers.max(initial=0)]), otherwise, np.int32)
    lookup[list(values)] = list(values.values())
    return look_up(lookup, layers)


def in_layers(numbers: Collection[int], layers: np.ndarray) -> np.ndarray:
    """Mark the rows of some layers."""
    return look_up(np.isin(np.arange(1 + layers.max(initial=0)), [*numbers]), layers)
