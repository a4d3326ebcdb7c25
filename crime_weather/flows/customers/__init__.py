"""The customers in an orders file, with their history."""

from crime_weather.flows.customers.assets import FLOW

__all__ = ["FLOW"]
