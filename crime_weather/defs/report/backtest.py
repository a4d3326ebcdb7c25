"""Try the forecast on days that are already known, beside the simplest rival."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from crime_weather.defs.report.days import Days, are_enough
from crime_weather.defs.report.forecast import predict
from crime_weather.defs.report.schema import ALL_CRIME

TESTED_DAYS = 14
# A year of them.
RECENT_FORECASTS = 26
_DAY, _WEEK = pd.Timedelta(days=1), pd.Timedelta(weeks=1)


@dataclass(frozen=True)
class Backtest:
    """How forecasts of all crime did. The errors are mean absolute ones, in crimes a day."""

    dates: pd.DatetimeIndex
    forecasts: int
    error: float
    # That of the same weekday in the last week before each forecast.
    last_week_error: float
    share_in_band: float


def recent_starts(days: Days) -> pd.DatetimeIndex:
    """Return the first days of the forecasts that cover the last year of whole days."""
    last = days.whole.index[-1] - (TESTED_DAYS - 1) * _DAY
    return pd.date_range(end=last, periods=RECENT_FORECASTS, freq=TESTED_DAYS * _DAY)


def backtest(days: Days, starts: Iterable[pd.Timestamp]) -> Backtest | None:
    """Forecast from each of `starts` with only the crimes before it, if any has enough of them."""
    tried = [rows for start in starts if len(rows := _try_from(days, start))]
    if not tried:
        return None
    rows = pd.concat(tried)
    return Backtest(
        rows.index,
        len(tried),
        (rows["crimes"] - rows["actual"]).abs().mean(),
        (rows["last_week"] - rows["actual"]).abs().mean(),
        rows["actual"].between(rows["low"], rows["high"]).mean(),
    )


def _try_from(days: Days, start: pd.Timestamp) -> pd.DataFrame:
    """Return the days that both rivals can forecast, with what each said and what came."""
    past = days.usable.loc[: start - _DAY]
    ahead = days.usable.loc[start : start + (TESTED_DAYS - 1) * _DAY]
    if ahead.empty or not are_enough(past):
        return pd.DataFrame()
    rows = predict(past, days.counts[[ALL_CRIME]][: len(past)], ahead).set_index("Date")
    same_weekday = start - _WEEK + (ahead.index - start) % _WEEK
    last_week = days.whole["crimes"].reindex(same_weekday).to_numpy()
    return rows.assign(actual=ahead["crimes"], last_week=last_week).dropna()
