"""The average age of the users in a database table."""

from crime_weather.flows.average_age.assets import FLOW

__all__ = ["FLOW"]
