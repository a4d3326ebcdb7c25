"""Forecast the next days' crimes from their weather, their calendar and the recent level."""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import nbdtrik

from crime_weather.defs.report import poisson, terms
from crime_weather.defs.report.days import Days, are_enough
from crime_weather.defs.report.schema import DAYS_AHEAD, FORECAST, TEMP, WET_DAY
from crime_weather.lib.frames import to_frame
from crime_weather.lib.schema import arrow_schema

# The share of days that should lie between `low` and `high`.
BAND = 0.8
# A day's weight in the level halves after this many days or crimes, whichever takes longer.
HALF_LIFE_DAYS, HALF_LIFE_CRIMES = 7, 100
# With few crimes, most of what a term seems to do is noise, so a forecast trusts it less.
_PENALTY = 50
_LEARNED_DAYS = 5 * 365
# The band is as wide as the errors of this many of the latest days call for.
_CALIBRATED_DAYS = 365


def can_forecast(days: Days) -> bool:
    """Say whether there are enough days to learn from, and weather ahead."""
    return are_enough(days.usable) and not days.ahead.empty


def forecast_crimes(days: Days) -> pd.DataFrame:
    """Return the rows of `FORECAST`. There may be none."""
    schema = arrow_schema(FORECAST)
    if not can_forecast(days):
        return to_frame(schema.empty_table())
    rows = predict(days.usable, days.counts, days.ahead).sort_values("Date", kind="stable")
    return to_frame(pa.Table.from_pandas(rows, preserve_index=False).cast(schema))


def predict(past: pd.DataFrame, counts: pd.DataFrame, ahead: pd.DataFrame) -> pd.DataFrame:
    """Forecast each column of `counts`, the crimes of the `past` days, for the days `ahead`."""
    past, counts = past[-_LEARNED_DAYS:], counts[-_LEARNED_DAYS:]
    design, months = _design(past, ahead), terms.months(past)
    learned, coming = design[: len(past)], design[len(past) :]
    # The model has seen the days that its errors are measured on, which flatters it.
    optimism = len(past) / max(len(past) - design.shape[1], len(past) / 2)
    weeks_ahead = ((ahead.index - past.index[-1]).days.to_numpy().clip(max=DAYS_AHEAD) - 1) // 7
    elapsed = (past.index - past.index[0]).days.to_numpy()
    forecasts = []
    for kind, column in counts.items():
        crimes = column.to_numpy(float)
        coefficients = poisson.fit(crimes, learned, months, _PENALTY).coefficients
        ratios = np.exp(learned @ coefficients)
        levels = _levels(crimes, ratios, past.index)
        expected = levels[-1] * np.exp(coming @ coefficients)
        dispersions = _dispersions(crimes, ratios, levels, elapsed, optimism)
        low, high = _band(expected, dispersions[weeks_ahead])
        values = [ahead.index, kind, expected, low, high]
        forecasts.append(pd.DataFrame(dict(zip(FORECAST.columns, values, strict=True))))
    return pd.concat(forecasts)


def _design(past: pd.DataFrame, ahead: pd.DataFrame) -> np.ndarray:
    """Return the terms of both. The level follows the season, so that needs no term here."""
    days = pd.concat([past, ahead])
    degrees, seen = days[TEMP].to_numpy(), past[TEMP].to_numpy()
    fallen = [terms.amount(days[n].to_numpy(), past[n].to_numpy()) for n in ("precip", "snow")]
    wetness = pd.DataFrame(np.column_stack([days[WET_DAY], *fallen]))
    return np.column_stack(
        [
            terms.curve(degrees, seen),
            terms.warm_weekend(days, degrees, seen),
            # A day that does not say whether it is wet is taken for an average one.
            wetness.fillna(wetness[: len(past)].mean()).fillna(0),
            terms.calendar(days),
        ]
    )


def _levels(crimes: np.ndarray, ratios: np.ndarray, dates: pd.DatetimeIndex) -> np.ndarray:
    """Return the recent crimes a day as of each day, with the weather and calendar taken out."""
    half_life = pd.Timedelta(days=max(HALF_LIFE_DAYS, HALF_LIFE_CRIMES / max(crimes.mean(), 0.01)))
    both = pd.DataFrame({"crimes": crimes, "ratios": ratios})
    recent = both.ewm(halflife=half_life, times=dates).mean()
    return (recent["crimes"] / recent["ratios"]).to_numpy()


def _dispersions(
    crimes: np.ndarray, ratios: np.ndarray, levels: np.ndarray, elapsed: np.ndarray, optimism: float
) -> np.ndarray:
    """Return how far past forecasts missed beyond Poisson's noise, for each week ahead."""
    # The first week's levels rest on too few days to be like the one in use.
    origins = np.arange(7, len(crimes))[-_CALIBRATED_DAYS:, None]
    targets = (origins + np.arange(1, DAYS_AHEAD + 1)).clip(max=len(crimes))
    weeks = (np.append(elapsed, np.inf)[targets] - elapsed[origins] - 1) / 7
    targets = targets.clip(max=len(crimes) - 1)
    expected = levels[origins] * ratios[targets]
    squares = optimism * (crimes[targets] - expected) ** 2
    dispersions = np.zeros(DAYS_AHEAD // 7)
    for week in range(len(dispersions)):
        if (chosen := (np.floor(weeks) == week) & (expected > 0)).any():
            # One riot should not widen a year of bands.
            capped = squares[chosen].clip(max=np.quantile(squares[chosen], 0.99))
            dispersions[week] = (capped - expected[chosen]).sum() / (expected[chosen] ** 2).sum()
    return np.maximum.accumulate(dispersions.clip(min=1e-6))


def _band(expected: np.ndarray, dispersions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the negative binomial's quantiles, as whole crimes on either side of `expected`."""
    chance = 1 / (1 + dispersions * expected.clip(min=1e-3))
    low, high = (np.ceil(nbdtrik((1 + end * BAND) / 2, 1 / dispersions, chance)) for end in (-1, 1))
    return np.minimum(low, np.floor(expected)), np.maximum(high, np.ceil(expected))
