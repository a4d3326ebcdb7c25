"""The ways a run ends on purpose."""


class DataError(Exception):
    """The run must not go on. The message names the cause and the way out, in plain words."""

    def __init__(self, message: str, check: str | None = None) -> None:
        super().__init__(message)
        self.check = check  # The asset check that this stop fails, if any.


class TransientError(DataError):
    """A stop that may be gone in a while, such as a lost connection. Bad data is never one."""

    def __init__(self, message: str, attempts: int = 3, wait_seconds: int = 0) -> None:
        super().__init__(message)
        self.attempts = attempts  # How many tries in a row it is worth.
        self.wait_seconds = wait_seconds  # The wait that the server asked for, if it did.
