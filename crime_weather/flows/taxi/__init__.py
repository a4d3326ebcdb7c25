"""New York taxi trips: the distance of each, and totals for each vendor."""
