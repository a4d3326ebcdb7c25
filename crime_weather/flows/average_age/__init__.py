"""The average age of the users in a database table."""
