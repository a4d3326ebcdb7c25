"""Say what a load would lose, and stop it if that is too much."""

from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np
import pyarrow.compute as pc

from crime_weather.defs.merged.entries import day_numbers
from crime_weather.defs.merged.ledger import Layer
from crime_weather.defs.merged.modes import as_date
from crime_weather.defs.merged.move import Move, rows_by_day
from crime_weather.defs.merged.schema import WEATHER_COLUMNS
from crime_weather.defs.weather.schema import WEATHER
from crime_weather.defs.weather.temperature_unit import UNIT_NAMES
from crime_weather.lib.frames import to_frame
from crime_weather.lib.run_settings import RunSettings
from crime_weather.lib.warehouse import guard
from crime_weather.lib.wording import some_of


def lost_days(move: Move) -> list[date]:
    """Return the days of which the table would keep no row."""
    if not move.leaving.any():
        return []
    days = move.entries.days
    return sorted(rows_by_day(days[move.leaving]).keys() - rows_by_day(days[move.published]).keys())


def check_move(
    move: Move, exempt: np.ndarray, layers: Sequence[Layer], run: RunSettings, files: str
) -> None:
    """Stop a load that loses too much. `exempt` marks rows that only rolled off a file's start."""
    if run.settings.allow_shrink:
        return
    entries, total = move.entries, int(move.was_published.sum())
    removed, losses = move.removed & ~exempt, _unit_change(move)
    if move.leaving.any() and not losses:
        unexempt = rows_by_day(entries.days[move.leaving & ~exempt])
        losses = guard.row_losses(int(removed.sum()), total) + guard.day_losses(
            rows_by_day(entries.days[move.was_published]),
            rows_by_day(entries.days[removed]),
            [day for day in lost_days(move) if day in unexempt],
        )
        losses += _older_updates(move, total)
    add = "set `load_mode: add` in the Launchpad" if run.is_from_ui else "run with `--mode add`"
    advice = f"If the files hold only a part, {add}, which keeps every row and adds the new ones."
    if _unit_change(move):
        advice = "Export the weather in the table's unit; `add` cannot mix two."
    elif not losses:
        losses = _blanked_weather(move) + _blanked_crimes(move)
        advice = "Export the file again with those values; `add` would blank them too."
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
    was = old["Updated On"].take(pc.index_in(new["ID"], old["ID"].combine_chunks()))
    older = pc.sum(pc.less(new["Updated On"], was), min_count=0).as_py()
    if not guard.is_over(older, total, guard.LOST_ROWS_SHARE):
        return []
    return [f"take {older:,} of its {total:,} rows back to an older Updated On"]


def _blanked_crimes(move: Move) -> list[str]:
    if not move.leaving.any():
        return []
    before, after = move.filled_before_and_after()
    blanked = {
        n: before[n] - after[n] for n in before if before[n] - after[n] > guard.ALWAYS_ALLOWED
    }
    return guard.value_losses(move.stored.filled([*blanked]), blanked) if blanked else []


def _blanked_weather(move: Move) -> list[str]:
    """Count a published column's values by their crimes, and the other columns' by their days."""
    before, after = move.before.weather, move.after.weather
    if not len(before) or before.equals(after):
        return []
    crimes: Mapping[date, int] = rows_by_day(move.entries.days[move.was_published & move.published])
    crimes = crimes or rows_by_day(move.entries.days[move.published])
    weights = np.array([crimes.get(as_date(day), 0) for day in day_numbers(before["datetime"])])
    positions = pc.index_in(before["datetime"], after["datetime"].combine_chunks())
    had, has = (to_frame(days).notna() for days in (before, after.take(positions)))
    filled, blanked = {}, {}
    for name in WEATHER.columns:
        weight = weights if name in WEATHER_COLUMNS else weights > 0
        filled[name] = int(weight[had[name]].sum())
        blanked[name] = int(weight[had[name] & ~has[name]].sum())
    return guard.value_losses(filled, blanked)
