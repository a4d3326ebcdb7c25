"""The users' ages, and their mean."""

from crime_weather import DOUBLE, between, column, table

# Nobody is on record as older. A year of birth, or -1 for unknown, must not be averaged.
OLDEST = 122

USERS = table(
    "users",
    "One row for each user.",
    {"Age": column(DOUBLE, "In years.", between(0, OLDEST), expected=True)},
    read_whole=True,
)

AVERAGE_AGE = table(
    "AverageAge",
    "One row: the mean age of the users.",
    {"AverageAge": column(DOUBLE, "The mean of the ages that are not null.", required=True)},
)
