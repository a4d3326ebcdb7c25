"""The users' ages, and their mean."""

from crime_weather.lib.audit import issues_table
from crime_weather.lib.schema import DOUBLE, column, table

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

AVERAGE_AGE_ISSUES = issues_table("AverageAgeIssues")
