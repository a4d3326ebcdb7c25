"""The published table of crimes with their weather."""
