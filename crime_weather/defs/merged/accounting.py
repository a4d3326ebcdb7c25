"""Count and list what became of the rows that a load read, once kept rows have competed."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.defs.crime.repeats import RULES
from crime_weather.defs.merged.incoming import NO_LAYER
from crime_weather.defs.merged.move import Move
from crime_weather.lib.audit import FILTERED, SUPERSEDED, UNMATCHED
from crime_weather.lib.cleaning.issues import all_entries, counted_entries, entries
from crime_weather.lib.dataset import Dataset
from crime_weather.lib.frames import to_frame, to_table
from crime_weather.lib.row_counts import RowCounts
from crime_weather.lib.schema import ORIGIN, SOURCE


def account_for(crimes: Dataset, move: Move) -> tuple[RowCounts, pa.Table]:
    """Return the counts and the issues. The load's verdict on repeats replaces the earlier one."""
    logged, earlier = _left_out(move), crimes.issues()
    earlier = earlier.filter(pc.field("action") != SUPERSEDED)
    published = int((move.published & move.is_read).sum())
    counts = replace(crimes.counts, superseded=0).after(logged, published)
    counts.assert_balanced()
    own = to_table(logged).select(earlier.column_names).cast(earlier.schema)
    return counts, pa.concat_tables([earlier, own])


def _left_out(move: Move) -> pd.DataFrame:
    read, found = move.is_read, []

    def rows(marked: np.ndarray, *columns: str) -> pd.DataFrame:
        return to_frame(move.entries.select(marked & read, [*ORIGIN, *columns]))

    for name, marked in move.placement.superseded.items():
        if (marked & read).any():
            gone = rows(marked, name)
            found.append(entries(gone, name, gone[name], RULES[name], SUPERSEDED))
    if (move.placement.waiting & read).any():
        waiting = rows(move.placement.waiting, "Date")
        # One entry a day, under the first file that has it.
        waiting[SOURCE] = waiting.astype({SOURCE: str}).groupby("Date")[SOURCE].transform("first")
        found.append(counted_entries(waiting, "Date", "no_weather", UNMATCHED, by="Date"))
    undone = move.entries.layers == NO_LAYER
    for rule, marked in {"undone": undone, "outside_dates": ~move.after.among & ~undone}.items():
        if (marked & read).any():
            found.append(counted_entries(rows(marked), None, rule, FILTERED))
    return all_entries(found)
