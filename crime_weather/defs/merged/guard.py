"""Say what a load would lose, and stop it if that is too much."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.defs.crime.schema import CRIME
from crime_weather.defs.merged.days import as_date, day_numbers
from crime_weather.defs.merged.ledger import Layer
from crime_weather.defs.merged.move import Move
from crime_weather.defs.merged.schema import WEATHER_COLUMNS
from crime_weather.defs.weather.schema import WEATHER
from crime_weather.defs.weather.temperature_unit import UNIT_NAMES
from crime_weather.lib.arrays import is_among
from crime_weather.lib.frames import to_frame
from crime_weather.lib.run_settings import RunSettings
from crime_weather.lib.warehouse import guard
from crime_weather.lib.wording import some_of


def lost_days(move: Move) -> list[date]:
    """Return the days of which the table would keep no row."""
    return sorted(move.was_published_by_day.keys() - move.published_by_day.keys())


def check_move(
    move: Move, exempt: np.ndarray, layers: Sequence[Layer], run: RunSettings, files: str
) -> None:
    """Stop a load that loses too much. `exempt` marks rows that only rolled off a file's start."""
    if run.settings.allow_shrink:
        return
    entries, total = move.entries, int(move.was_published.sum())
    removed, unit_change = move.removed & ~exempt, _unit_change(move)
    losses = unit_change
    if move.leaving.any() and not losses:
        unexempt = entries.rows_by_day(move.leaving & ~exempt)
        losses = guard.row_losses(int(removed.sum()), total) + guard.day_losses(
            move.was_published_by_day,
            entries.rows_by_day(removed),
            [day for day in lost_days(move) if day in unexempt],
        )
        losses += _older_updates(move, total)
    add = "set `load_mode: add` in the Launchpad" if run.is_from_ui else "run with `--mode add`"
    advice = f"If the files hold only a part, {add}, which keeps every row and adds the new ones."
    if unit_change:
        advice = "Export the weather in the table's unit; `add` cannot mix two."
    elif not losses:
        losses = _blanked_weather(move) + _blanked_crimes(move)
        advice = "Export the file again with those values; `add` would blank them too."
    if not losses:
        losses = _other_crimes(move)
        advice = 'Export the file with its true IDs, or set CW_CRIME_COLUMNS="ID=" to do without.'
    names = {layer.number: layer.name for layer in layers}
    if origins := [names[number] for number in np.unique(entries.layers[move.leaving])]:
        advice = f"Those rows came from {some_of(dict.fromkeys(origins))}. {advice}"
    table = move.stored.merged.table.fullname
    guard.check_losses(run, files, table, losses, int(move.removed.sum()), advice)


def _unit_change(move: Move) -> list[str]:
    sides = (move.before.weather, move.after.weather)
    units = [days["temp_unit"][0].as_py() for days in sides if len(days)]
    if len(set(units)) < 2:
        return []
    return [f"go from {UNIT_NAMES[units[0]]} to {UNIT_NAMES[units[1]]}"]


def _older_updates(move: Move, total: int) -> list[str]:
    old, new = (
        move.entries.select(marked & move.entries.has_id, ["ID", "Updated On"])
        for marked in (move.leaving & ~move.removed, move.entering & ~move.added)
    )
    return outdated_losses(_count_by_id(pc.less, "Updated On", new, old), total)


def outdated_losses(older: int, total: int) -> list[str]:
    """Say so if too many of a table's rows would go back to an older update."""
    if not guard.is_over(older, total, guard.LOST_ROWS_SHARE):
        return []
    return [f"take {older:,} of its {total:,} rows back to an older Updated On"]


def _other_crimes(move: Move) -> list[str]:
    """Find new rows that have the ID of a published crime, but another case number."""
    entries, names = move.entries, ["ID", "Case Number"]
    losing = move.placement.superseded["ID"] & ~move.before.among
    new = (losing | move.entering & ~move.added) & move.is_read & entries.has_id
    if (count := int(new.sum())) <= guard.ALWAYS_ALLOWED:
        return []
    winners = move.was_published & move.published & is_among(entries.ids, entries.ids[losing])
    leaving = (rows.select(names) for rows in move.values_of(move.leaving & ~move.removed))
    was = pa.concat_tables([entries.select(winners, names), *leaving])
    others = _count_by_id(pc.not_equal, "Case Number", entries.select(new, names), was)
    if not guard.is_over(others, count, guard.LOST_ROWS_SHARE):
        return []
    return [f"lose {others:,} crimes, since each shares its ID with one of another case number"]


def _count_by_id(test: Callable[..., pa.Array], name: str, new: pa.Table, old: pa.Table) -> int:
    """Count the new rows whose value passes a test against that of the old row with their ID."""
    was = old[name].take(pc.index_in(new["ID"], old["ID"].combine_chunks()))
    return pc.sum(test(new[name], was), min_count=0).as_py()


def _blanked_crimes(move: Move) -> list[str]:
    if not move.leaving.any():
        return []
    before, after = Counter[str](), Counter[str]()
    for filled, rows in (
        (before, move.leaving & ~move.removed),
        (after, move.entering & ~move.added),
    ):
        for values in move.values_of(rows):
            filled.update({name: pc.count(values[name]).as_py() for name in CRIME.columns})
    blanked = {
        n: before[n] - after[n] for n in before if before[n] - after[n] > guard.ALWAYS_ALLOWED
    }
    return guard.value_losses(move.stored.filled([*blanked]), blanked) if blanked else []


def _blanked_weather(move: Move) -> list[str]:
    """Count a published column's values by their crimes, and the other columns' by their days."""
    before, after = move.before.weather, move.after.weather
    if not len(before) or before.equals(after):
        return []
    crimes: Mapping[date, int] = move.entries.rows_by_day(move.was_published & move.published)
    crimes = crimes or move.published_by_day
    weights = np.array([crimes.get(as_date(day), 0) for day in day_numbers(before["datetime"])])
    positions = pc.index_in(before["datetime"], after["datetime"].combine_chunks())
    had, has = (to_frame(days).notna() for days in (before, after.take(positions)))
    filled, blanked = {}, {}
    for name in WEATHER.columns:
        weight = weights if name in WEATHER_COLUMNS else weights > 0
        filled[name] = int(weight[had[name]].sum())
        blanked[name] = int(weight[had[name] & ~has[name]].sum())
    return guard.value_losses(filled, blanked)
