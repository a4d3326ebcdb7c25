"""Cleans a batch of trips, and measures each as the crow flies."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather import Cleaned, Cleaner, Schema
from crime_weather.flows.taxi.schema import POINTS
from crime_weather.toolkit import to_mask

EARTH_RADIUS_MILES = 3959
# A meter without a fix reports 0, 0.
LATITUDES, LONGITUDES = (39, 43), (-76, -71)


def clean_trips(text: pd.DataFrame, schema: Schema, day_first: bool) -> Cleaned:
    batch = Cleaner(text, schema, day_first)
    # Such as a spreadsheet's row of totals or of units.
    lacking = [to_mask(batch.values[name].is_null()) for name in ("vendor_id", "pickup_datetime")]
    batch.reject(np.logical_and(*lacking), "pickup_datetime", "not_a_trip")
    degrees = (batch.values[name].to_numpy(zero_copy_only=False) for name in POINTS)
    miles = pa.array(great_circle_miles(*degrees), from_pandas=True)
    too_short = pc.less(batch.values["trip_distance"], miles)
    return batch.finish({"Distance_Mi": miles, "meter_too_short": too_short})


def great_circle_miles(
    north_1: np.ndarray, east_1: np.ndarray, north_2: np.ndarray, east_2: np.ndarray
) -> np.ndarray:
    """NaN where a point is missing or implausible. Unlike `acos`, it is exact for short trips."""
    north_1, north_2 = (_radians_within(degrees, *LATITUDES) for degrees in (north_1, north_2))
    east_1, east_2 = (_radians_within(degrees, *LONGITUDES) for degrees in (east_1, east_2))
    haversine = (
        np.sin((north_2 - north_1) / 2) ** 2
        + np.cos(north_1) * np.cos(north_2) * np.sin((east_2 - east_1) / 2) ** 2
    )
    return 2 * EARTH_RADIUS_MILES * np.arcsin(np.sqrt(haversine))


def _radians_within(degrees: np.ndarray, lowest: float, highest: float) -> np.ndarray:
    return np.radians(np.where((degrees >= lowest) & (degrees <= highest), degrees, np.nan))
