"""The users' ages, and their mean."""

from crime_weather import DOUBLE, column, table

USERS = table(
    "users",
    "One row for each user.",
    {"Age": column(DOUBLE, "In years.", expected=True)},
    read_whole=True,
)

AVERAGE_AGE = table(
    "AverageAge",
    "One row: the mean age of the users.",
    {"AverageAge": column(DOUBLE, "The mean of the ages that are not null.", required=True)},
)
