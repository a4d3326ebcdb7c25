"""Join crimes to the weather of their day."""

import pandas as pd
import pyarrow.compute as pc

from crime_weather.defs.merged.schema import WEATHER_COLUMNS
from crime_weather.lib.frames import to_array, to_frame, to_table
from crime_weather.lib.schema import TEXT


def join_weather(crimes: pd.DataFrame, weather: pd.DataFrame) -> pd.DataFrame:
    """Join many crimes to one day. Neither date is ever null, and the weather's is unique."""
    joined = to_table(crimes)
    # A look-up by position is several times quicker than `merge` on Arrow dates.
    positions = to_array(pc.index_in(joined["Date"], to_array(weather["datetime"])))
    if positions.null_count:
        joined, positions = joined.filter(positions.is_valid()), positions.drop_null()
    for name, published in WEATHER_COLUMNS.items():
        values = to_array(weather[name])
        # Each text is held once, not once for each crime.
        values = values.dictionary_encode() if values.type == TEXT else values
        joined = joined.append_column(published, values.take(positions))
    return to_frame(joined)
