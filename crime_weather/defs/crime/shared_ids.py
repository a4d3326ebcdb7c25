"""Tell an ID that different crimes share from versions of one crime."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.lib.cleaning.misread import ALWAYS_TOLERATED, REJECTED_SHARE
from crime_weather.lib.dataset import Dataset
from crime_weather.lib.errors import DataError
from crime_weather.lib.frames import to_array, to_frame, to_mask
from crime_weather.lib.schema import SOURCE


def check_ids_are_keys(crimes: Dataset, superseded: np.ndarray) -> None:
    """Stop if many of the rows that lose to another of their ID are other crimes altogether."""
    rows = crimes.to_arrow(["ID", "Case Number", "Date", "Time of Crime", "Updated On", SOURCE])
    losers = rows.filter(superseded)
    has_rival = to_mask(pc.is_in(rows["ID"], to_array(losers["ID"])))
    winners = rows.filter(has_rival & ~superseded)
    winners = winners.take(pc.index_in(losers["ID"], to_array(winners["ID"])))

    def differ(name: str) -> pa.ChunkedArray:
        return pc.not_equal(losers[name], winners[name])

    # Without case numbers, another moment is another crime, unless an update may have moved it.
    moved = to_mask(differ("Date")) | to_mask(differ("Time of Crime"))
    moved &= ~to_mask(differ("Updated On"))
    lost = to_frame(losers.filter(to_mask(pc.coalesce(differ("Case Number"), pa.array(moved)))))
    for source, found in lost.groupby(lost[SOURCE].astype(str), sort=False):
        by_id = found["ID"].value_counts()
        if len(found) <= ALWAYS_TOLERATED:
            continue
        size = pc.sum(pc.is_in(rows[SOURCE], pa.array([source]))).as_py()
        if len(found) > REJECTED_SHARE * size or by_id.iloc[0] > ALWAYS_TOLERATED:
            raise DataError(
                f"{source}: {len(found):,} of its crimes would be lost, since each has the ID of a "
                f"different crime, such as {by_id.index[0]}. The IDs may have been rounded or "
                'renumbered. Export them again, or set CW_CRIME_COLUMNS="ID=" to do without them.'
            )
