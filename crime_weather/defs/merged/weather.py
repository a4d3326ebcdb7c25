"""Keep the weather's readings from load to load, and reduce them to the days that count."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.defs.merged.days import day_numbers
from crime_weather.defs.merged.ledger import LAYER, Layer, in_layout
from crime_weather.defs.merged.modes import Plan, by_layer, ranks_of, staying
from crime_weather.defs.weather.schema import WEATHER
from crime_weather.defs.weather.transforms import winning_readings
from crime_weather.lib.arrays import surplus
from crime_weather.lib.frames import to_frame
from crime_weather.lib.hashing import row_hashes
from crime_weather.lib.schema import BIGINT, INTEGER, ROW, arrow_schema

DAYS = arrow_schema(WEATHER)
READINGS = pa.schema([*DAYS, (LAYER, INTEGER), (ROW, BIGINT)])


def readings_after(
    kept: pa.Table, incoming: pa.Table, plan: Plan, dates: tuple[date, date] | None
) -> pa.Table:
    """Return the readings that the plan keeps, and those that it adds."""
    incoming = in_layout(incoming.filter(np.isin(incoming[LAYER], [*plan.added])), READINGS)
    if dates:
        days = incoming["datetime"]
        incoming = incoming.filter(
            pc.and_(pc.greater_equal(days, dates[0]), pc.less_equal(days, dates[1]))
        )
    layers = kept[LAYER].to_numpy()
    stays = staying(plan, layers, day_numbers(kept["datetime"]))
    if len(incoming) and len(kept):
        # Temperatures are never converted, so readings in another unit cannot stay beside these.
        stays &= kept["temp_unit"].to_numpy() == incoming["temp_unit"][0].as_py()
        for location in {layer.location for layer in plan.layers if layer.number in plan.revised}:
            own = [layer.number for layer in plan.layers if layer.location == location]
            old, new = stays & np.isin(layers, own), np.isin(incoming[LAYER], own)
            if old.any() and new.any():
                stays[old] = surplus(_hashes(kept.filter(old)), _hashes(incoming.filter(new)))
    return pa.concat_tables([kept.filter(stays), incoming])


def days_of(readings: pa.Table, layers: Sequence[Layer]) -> pa.Table:
    """Return the one reading that counts for each day, in order of day."""
    ranks = by_layer(ranks_of(layers), readings[LAYER].to_numpy())
    in_order = readings.take(np.lexsort((readings[ROW].to_numpy(), ranks)))
    days = in_order.filter(winning_readings(to_frame(in_order)))
    return days.select(DAYS.names).sort_by("datetime").combine_chunks()


def forecast_after(kept: pa.Table, incoming: pa.Table, unit: pa.Table, today: date) -> pa.Table:
    """Return the days after today, each from the latest reading of it in the table's unit."""
    readings = pa.concat_tables([kept, in_layout(incoming, DAYS)])
    readings = readings.filter(pc.field("datetime") > today)
    readings = readings.filter(pc.is_in(readings["temp_unit"], unit["temp_unit"].unique()))
    return readings.filter(winning_readings(to_frame(readings))).sort_by("datetime")


def _hashes(readings: pa.Table) -> np.ndarray:
    return row_hashes(readings.select(DAYS.names)).to_numpy()
