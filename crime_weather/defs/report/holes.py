"""Tell the days that are missing crimes from the days that were only quiet."""

import numpy as np
import pandas as pd

# A day is thin under this share of the usual crimes.
THIN_SHARE = 0.25
# Exports begin and end in the middle of a day, so one at an end or by a hole must have more.
THIN_SHARE_AT_AN_EDGE = 2 / 3
# A run of thin days is a hole if it lacks this many crimes. Chance can explain fewer.
FEWEST_LACKING = 30
# The usual rate follows about this many days or crimes, whichever takes longer.
_RECENT_DAYS, _RECENT_CRIMES = 28, 100
# Under this rate, one day's count says little about it.
_SPARSE = 4


def find_holes(crimes: pd.Series) -> pd.Series:
    """Flag the days that are far too thin to be whole. `crimes` has the zeros too, by date."""
    counts = crimes.to_numpy(float)
    usual = _usual_rate(counts)
    # Outwards from a full day, so that a slow decline is followed and a sudden one is not.
    full = np.flatnonzero(counts >= min(usual, counts.max()))
    start = full[len(full) // 2]
    earlier, later = _walk(counts[start::-1], usual), _walk(counts[start:], usual)
    walked = pd.concat([earlier[:0:-1], later]).set_axis(crimes.index)
    holes, rates = walked["is_hole"], walked["rate"]
    before, after = holes.shift(1, fill_value=True), holes.shift(-1, fill_value=True)
    is_cut = (before | after) & (crimes < THIN_SHARE_AT_AN_EDGE * rates)
    is_stray = before & after & (crimes <= 1)
    flagged = holes | is_cut & (rates - crimes >= FEWEST_LACKING) | is_stray
    return holes if flagged.all() else flagged


def _usual_rate(counts: np.ndarray) -> float:
    """Return the crimes a day around the median crime, which stray dates do not drag down."""

    def at_median_crime(rates: np.ndarray) -> float:
        return float(np.quantile(rates, 0.5, weights=counts, method="inverted_cdf"))

    # A crime's day always has that crime, so it is the others that show the rate.
    if (others := at_median_crime(counts - 1)) >= _SPARSE:
        return others
    by_quarter = pd.Series(counts).rolling(91, center=True, min_periods=1).mean()
    return at_median_crime(by_quarter.to_numpy())


def _walk(counts: np.ndarray, usual: float) -> pd.DataFrame:
    """Judge each day by the `rate` of the whole days before it. The first day is a whole one."""
    holes, rates = np.zeros(len(counts), bool), np.zeros(len(counts))
    rate, last = usual, -1
    for day, count in enumerate(counts.tolist()):
        rates[day] = rate = min(rate, usual)
        if count < THIN_SHARE * rate:
            continue
        thin = counts[last + 1 : day].tolist()
        holes[last + 1 : day] = is_hole = rate * len(thin) - sum(thin) >= FEWEST_LACKING
        for kept in [count] if is_hole else [*thin, count]:
            rate += (kept - rate) * min(1 / _RECENT_DAYS, usual / _RECENT_CRIMES)
        last = day
    holes[last + 1 :] = (rate - counts[last + 1 :]).sum() >= FEWEST_LACKING
    return pd.DataFrame({"is_hole": holes, "rate": rates})
