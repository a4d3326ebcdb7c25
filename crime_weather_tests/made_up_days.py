"""Daily counts and weather with known effects, for tests of the model."""

import numpy as np
import pandas as pd

from benchmarks import generate
from crime_weather.defs.report.days import choose_days


def made_up_weather(count, seed=3):
    weather = generate.make_weather(count, seed).assign(temp_unit="C")
    return weather.set_axis(pd.DatetimeIndex(weather["datetime"]).rename(None))


def expected_crimes(weather, level=600, per_degree=0.01, wet_day=-0.04):
    """Return the mean of each day: a season of its own, busy Fridays and a pile on the 1st."""
    dates = weather.index
    season = -0.15 * np.cos(2 * np.pi * (dates.day_of_year - 20) / 365.25)
    calendar = np.exp(season + 0.06 * (dates.day_of_week == 4) + 0.2 * (dates.day == 1))
    ratio = (1 + per_degree) ** (weather["temp"] - 11) * (1 + wet_day) ** (weather["precip"] > 0)
    return level * ratio * calendar.to_numpy()


def drawn(expected, seed, waves=0.0):
    """Draw counts around `expected`, in waves of some days that move it by the share `waves`."""
    random = np.random.default_rng(seed)
    noise = pd.Series(random.normal(0, 3**0.5 * waves, len(expected))).ewm(alpha=0.5).mean()
    return pd.Series(random.poisson(expected * np.exp(noise.to_numpy())), expected.index)


def days_of(weather, crimes=None, **types):
    """Choose the days from counts by date, where a day without crimes has no row."""
    by_type = pd.DataFrame(types or {"ALL": crimes}).round().astype(int)
    return choose_days(by_type[by_type.sum(axis=1) > 0], weather)
