"""Try again after a transient error, and after nothing else."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import dagster as dg
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.progress import log
from crime_weather.lib.run_settings import RunSettings, is_unattended

T = TypeVar("T")

LONGEST_WAIT_SECONDS = 60
# Nobody is there to start an unattended run again, so its step waits some minutes and does.
UNATTENDED_RETRIES = 2

_tries_once = ContextVar("tries_once", default=False)


def is_transient_status(status: int) -> bool:
    """Tell whether an HTTP status says that the same request may succeed later."""
    return status in (408, 429) or status >= 500


def with_retries(work: Callable[[], T], first_wait_seconds: float) -> T:
    """Do the work, waiting twice as long after each of the tries that its error is worth."""
    if _tries_once.get():
        return work()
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


@contextmanager
def without_retries() -> Iterator[None]:
    """Give up at the first fault, for work that has little time and will soon be done again."""
    token = _tries_once.set(True)
    try:
        yield
    finally:
        _tries_once.reset(token)


@contextmanager
def as_step_failure() -> Iterator[None]:
    """Put a file system's error plainly, and ask Dagster to repeat an unattended step.

    A `RetryPolicy` would also repeat bugs, cancelled steps and runs that someone is waiting for.
    """
    try:
        yield
    except OSError as error:
        raise DataError(f"A file cannot be read or written: {error}") from None
    except TransientError as error:
        try:
            step = dg.OpExecutionContext.get()
        except dg.DagsterInvariantViolationError:
            raise error from None
        if not is_unattended(step.run.tags) or step.retry_number >= UNATTENDED_RETRIES:
            raise
        seconds = 60 * RunSettings().settings.retry_wait_seconds
        raise dg.RetryRequested(UNATTENDED_RETRIES, seconds) from error


def _fault(state: RetryCallState) -> TransientError:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, TransientError)
    return fault
