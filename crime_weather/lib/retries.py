"""Tries again after a passing fault, and after nothing else."""

from collections.abc import Callable
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from crime_weather.lib.errors import TransientError
from crime_weather.lib.progress import log

T = TypeVar("T")

LONGEST_WAIT_SECONDS = 60


def with_retries(work: Callable[[], T], first_wait_seconds: float) -> T:
    """Waits twice as long each time, for as many tries as the fault is worth."""
    doubling = wait_exponential(first_wait_seconds)
    return Retrying(
        retry=retry_if_exception_type(TransientError),
        stop=lambda state: state.attempt_number >= _fault(state).attempts,
        wait=lambda state: min(
            LONGEST_WAIT_SECONDS, max(doubling(state), _fault(state).wait_seconds)
        ),
        before_sleep=lambda state: log.warning(
            f"{_fault(state)} Trying again in {state.upcoming_sleep:g} s."
        ),
        reraise=True,
    )(work)


def _fault(state: RetryCallState) -> TransientError:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, TransientError)
    return fault
