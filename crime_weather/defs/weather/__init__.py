"""The daily weather: its source, schema and rules."""
