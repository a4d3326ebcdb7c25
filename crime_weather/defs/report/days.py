"""Choose the days that the model learns from, and those that it forecasts."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from crime_weather.defs.report.daily import holiday_names
from crime_weather.defs.report.holes import find_holes
from crime_weather.defs.report.schema import ALL_CRIME, DAYS_AHEAD, TEMP, WET_DAY

FEWEST_DAYS = 56
FEWEST_CRIMES = 30
COMMON_TYPE_SHARE = 0.01
# Days that lack precipitation cannot be used with it. Past this share, it is the term that goes.
MOST_UNKNOWN_PRECIPITATION = 0.1


@dataclass(frozen=True)
class Days:
    """The days of the merged table, each by its date."""

    # The complete days, with their `crimes` and their weather. A quiet day has 0.
    whole: pd.DataFrame
    # The crimes of the days that are too thin to be whole.
    holes: pd.Series
    # The crimes of each whole day, with a column for each type.
    by_type: pd.DataFrame
    # The weather of the days that can be forecast.
    ahead: pd.DataFrame
    unit: str

    @cached_property
    def terms(self) -> list[str]:
        """Return the weather's terms that these days can support."""
        wet = self.whole[WET_DAY]
        is_known = wet.isna().mean() <= MOST_UNKNOWN_PRECIPITATION and wet.nunique() > 1
        return [TEMP, WET_DAY] if is_known else [TEMP]

    @cached_property
    def usable(self) -> pd.DataFrame:
        """Return the whole days that have all of `terms`."""
        return self.whole.dropna(subset=self.terms)

    @cached_property
    def counts(self) -> pd.DataFrame:
        """Return the usable days' crimes: all of them, then each common type, commonest first."""
        by_type = self.by_type.loc[self.usable.index]
        totals = by_type.sum().sort_values(ascending=False, kind="stable")
        common = totals.index[totals >= max(COMMON_TYPE_SHARE * totals.sum(), FEWEST_CRIMES)]
        types = by_type[common.drop(ALL_CRIME, errors="ignore")]
        return pd.concat([self.usable["crimes"].rename(ALL_CRIME), types], axis=1)


def are_enough(days: pd.DataFrame) -> bool:
    """Say whether a model can be fitted to these usable days."""
    return len(days) >= FEWEST_DAYS and days["crimes"].sum() >= FEWEST_CRIMES


def choose_days(by_type: pd.DataFrame, weather: pd.DataFrame) -> Days:
    """Sort the days into whole ones, holes and those ahead.

    `by_type` has the crimes of each date, with a column for each type. A day without weather is
    none of the three, since its crimes never reach the merged table.
    """
    readings = _as_numbers(weather)
    dates = by_type.index.union(readings.loc[by_type.index[0] : by_type.index[-1]].index)
    by_type = by_type.reindex(dates, fill_value=0)
    crimes = by_type.sum(axis=1)
    is_hole = find_holes(crimes)
    whole = readings.reindex(dates).assign(crimes=crimes)[~is_hole]
    horizon = pd.date_range(whole.index[-1], periods=1 + DAYS_AHEAD)[1:]
    ahead = readings.reindex(horizon).dropna(subset=TEMP)
    return Days(whole, crimes[is_hole], by_type[~is_hole], ahead, weather["temp_unit"].iloc[0])


def _as_numbers(weather: pd.DataFrame) -> pd.DataFrame:
    dates = pd.DatetimeIndex(weather["datetime"].astype("datetime64[s]"), name="Date")
    measured = weather[["tempmax", "tempmin", "temp", "precip", "snow"]].astype(float)
    days = measured.set_axis(dates).sort_index()
    return days[["precip", "snow"]].assign(
        **{
            TEMP: days["temp"].fillna((days["tempmax"] + days["tempmin"]) / 2),
            WET_DAY: (days["precip"] > 0).astype(float).where(days["precip"].notna()),
            "is_midpoint": days["temp"].isna(),
            "holiday": pd.Categorical(holiday_names(days.index.date)),
        }
    )
