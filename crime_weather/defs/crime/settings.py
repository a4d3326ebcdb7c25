"""Declare the settings of the crime files."""

from crime_weather.lib.settings import Settings, setting


class CrimeSettings(Settings):
    times_are_utc: bool | None = setting(
        None,
        "For crime times marked UTC in a file that leaves it open: 1 if they are, 0 if they are "
        "Chicago's.",
        "launchpad",
    )
