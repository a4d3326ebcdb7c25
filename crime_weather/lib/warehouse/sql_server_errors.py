"""Tell SQL Server's passing faults from its lasting ones, and give their remedies."""

from collections.abc import Set

from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.warehouse.backend import RIGHTS_REMEDY

NETWORK_REMEDY = "Check the host, the port and the network."
# Enough tries to outlast the minute that a paused serverless database (40613) takes to wake.
_BUSY = {615, 926, 1205, 4221, 10928, 10929, 40197, 40501, 40613, 49918, 49919, 49920}
_BUSY_ATTEMPTS = 6
_LOCK_TIMEOUT, _NO_SUCH_DATABASE, _LOGIN_FAILED = 1222, 4060, 18456
_REMEDIES = {
    40615: "Allow this machine's address in the server's firewall.",
    **dict.fromkeys([229, 230, 262, 1088, 2760, 15247], RIGHTS_REMEDY),
}


def explain_numbers(numbers: Set[int], text: str, login_remedy: str) -> DataError | None:
    """Return the stop for the server's error numbers, if one of them is known."""
    if numbers & _BUSY:
        return TransientError(text, _BUSY_ATTEMPTS)
    if _LOCK_TIMEOUT in numbers:
        return TransientError(f"{text} Something else holds a lock on the table.")
    # This comes with a failed login, though the password was right.
    if _NO_SUCH_DATABASE in numbers:
        return TransientError(f"{text} Check the database's name, and that the login is its user.")
    remedies = {_LOGIN_FAILED: login_remedy, **_REMEDIES}
    for number in numbers & remedies.keys():
        return DataError(f"{text} {remedies[number]}")
    return None


def as_sentence(text: str) -> str:
    return " ".join(text.split()).rstrip(".") + "."
