"""The customers in an orders file, with their history."""
