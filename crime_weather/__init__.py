"""Cleans Chicago's crime data and daily weather, joins them by date and publishes the result."""
