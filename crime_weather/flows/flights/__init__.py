"""Wait times, each with its flight."""

from crime_weather.flows.flights.assets import FLOW

__all__ = ["FLOW"]
