"""Averages ages."""

import math

import pandas as pd
import pyarrow as pa

from crime_weather.toolkit import REJECTED, counted_entries, to_frame


def mean_age(users: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The mean, as one row or none, and the entry that counts the users without an age."""
    ages = users["Age"].dropna().to_numpy("float64")
    # Summed exactly, so that the order in which the database gives the rows does not matter.
    mean = pa.array([math.fsum(ages) / len(ages)] if len(ages) else [], pa.float64())
    ageless = counted_entries(users[users["Age"].isna()], "Age", "no_age", REJECTED)
    return to_frame(pa.table({"AverageAge": mean})), ageless
