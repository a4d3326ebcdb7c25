"""Fit a Poisson regression in which each month has a level of its own.

The levels are solved for, not given a column each as statsmodels would need, which makes a fit
take milliseconds. A test holds the two to the same estimates.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit
from threadpoolctl import ThreadpoolController

# As much as one crime's evidence that a term does nothing. It keeps terms finite that repeat each
# other or whose days have no crime, such as a holiday on one block.
PENALTY = 1.0
_MOST_STEPS, _TOLERANCE = 50, 1e-4
# The matrices are small, so more threads only wait for each other, the longer on a busy machine.
_on_one_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


@dataclass(frozen=True)
class Fit:
    """A fitted model. Its coefficients are the logarithms of ratios."""

    coefficients: np.ndarray
    counts: np.ndarray
    expected: np.ndarray
    # Each day's part of its month's expected count.
    shares: np.ndarray
    # The terms, less their month's mean.
    centred: np.ndarray
    # The coefficients' covariance, if the days were independent Poisson counts.
    covariance: np.ndarray

    @_on_one_thread
    def interval(self, contrasts: np.ndarray) -> np.ndarray:
        """Return the estimate and the ends of its 95% interval, a row for each of `contrasts`.

        The errors are Newey and West's, which allow for overdispersion and for days that resemble
        their neighbours. They are never taken to be smaller than Poisson's own.
        """
        influence = (self.centred @ (self.covariance @ contrasts.T)) * self._residuals[:, None]
        # Warm spells and crime waves last for weeks, so the textbook's few lags are too few.
        window = round(1.3 * len(influence) ** 0.5)
        # The squares of moving sums add up to Bartlett's weights.
        totals = np.pad(influence, [(window, window), (0, 0)]).cumsum(axis=0)
        robust = ((totals[window:] - totals[:-window]) ** 2).sum(axis=0) / window
        variance = np.maximum(robust, (contrasts @ self.covariance * contrasts).sum(axis=1))
        margin = stdtrit(len(influence) / window, 0.975) * np.sqrt(variance)
        return (contrasts @ self.coefficients)[:, None] + np.outer(margin, [0, -1, 1])

    def is_identified(self, term: int) -> bool:
        """Say whether the days, more than the penalty, decide this term's coefficient."""
        return bool(PENALTY * self.covariance[term, term] < 0.25)

    @cached_property
    def _residuals(self) -> np.ndarray:
        """Return the residuals, enlarged by as much as the fit has bent towards each day."""
        spread = (self.centred @ self.covariance * self.centred).sum(axis=1)
        leverage = self.shares + self.expected * spread
        return (self.counts - self.expected) / np.maximum(1 - leverage, 0.1)


@_on_one_thread
def fit(counts: np.ndarray, terms: np.ndarray, months: np.ndarray, penalty: float = PENALTY) -> Fit:
    """Fit `counts` to `terms` by Newton's method. The days are in order of their `months`."""
    _, starts, month = np.unique(months, return_index=True, return_inverse=True)

    def by_month(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, starts)[month]

    coefficients, totals = np.zeros(terms.shape[1]), by_month(counts)
    for _ in range(_MOST_STEPS):
        ratios = np.exp(terms @ coefficients)
        shares = ratios / by_month(ratios)
        expected = totals * shares
        centred = terms - by_month(terms * shares[:, None])
        scaled = centred * np.sqrt(expected)[:, None]
        covariance = np.linalg.inv(scaled.T @ scaled + penalty * np.eye(len(coefficients)))
        step = covariance @ ((counts - expected) @ centred - penalty * coefficients)
        change = np.abs(centred @ step).max()
        # A full step overshoots on a day that is far from its month, such as a riot.
        coefficients = coefficients + step / max(1, change)
        if change < _TOLERANCE:
            break
    return Fit(coefficients, counts, expected, shares, centred, covariance)
