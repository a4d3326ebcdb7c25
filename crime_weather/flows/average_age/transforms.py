"""Averages ages."""

import math
from collections.abc import Iterable
from itertools import chain

import pandas as pd
import pyarrow as pa

from crime_weather.toolkit import REJECTED, SOURCE, entries


def mean_age(users: Iterable[pa.Table], with_age: int) -> pd.DataFrame:
    """The mean, as one row. `with_age` is the number of ages that are not null."""
    ages = chain.from_iterable(batch["Age"].drop_null().to_numpy().data for batch in users)
    # Summed exactly, so that the order in which the database gives the rows does not matter.
    return pd.DataFrame({"AverageAge": [math.fsum(ages) / with_age]})


def ageless_entry(source: str, users: int) -> pd.DataFrame:
    """The entry that counts the users without an age."""
    origin = pd.DataFrame({SOURCE: [source]})
    return entries(origin, "Age", pa.nulls(1), "no_age", REJECTED, pd.Series([users]))
