"""New York taxi trips: the distance of each, and totals for each vendor."""

from crime_weather.flows.taxi.assets import FLOW

__all__ = ["FLOW"]
