"""The ways in which a run stops on purpose."""

from typing import TYPE_CHECKING, Self

import dagster as dg

if TYPE_CHECKING:
    from crime_weather.lib.checks import AssetCheck


class DataError(dg.Failure):
    """Stops the run. The message names the cause and the way out, in plain words."""

    def __init__(self, message: str, check: "AssetCheck | None" = None) -> None:
        super().__init__(message, allow_retries=False)
        self.check = check  # The asset check that this error fails, if any.

    # Dagster stores even a suppressed context, and a library's error may quote a secret.
    __context__ = property(lambda self: None, lambda self, value: None)

    def reworded(self, message: str) -> Self:
        """Give the error another message, and return it."""
        self.args, self.description = (message,), message
        return self


class TransientError(DataError):
    """A fault that may be gone in a while, such as a lost connection. Bad data is never one."""

    def __init__(self, message: str, attempts: int = 3, wait_seconds: int = 0) -> None:
        super().__init__(message)
        self.attempts = attempts  # How many tries in a row it is worth.
        self.wait_seconds = wait_seconds  # The wait that the server asked for, if it did.
