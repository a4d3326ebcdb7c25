"""Declare the settings of the crime files."""

from crime_weather.lib.settings import Settings, setting


class CrimeSettings(Settings):
    times_are_utc: bool | None = setting(
        None,
        "For crime times marked UTC in a file that does not show whether that is true: 1 if it is, "
        "0 if they are Chicago's.",
        "launchpad",
    )
