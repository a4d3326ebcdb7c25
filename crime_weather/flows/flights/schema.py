"""Wait times and flights. Only their key is fixed."""

from pandera.pandas import Column

from crime_weather import TEXT, Schema, column, table

KEY = "flight_id"
_KEY_COLUMN = {KEY: column(TEXT, "The flight. A blank one matches nothing.", expected=True)}

WAIT_TIMES = table("wait_times", "One row for each wait.", _KEY_COLUMN, keep_extra_columns=True)
FLIGHT_INFO = table(
    "flight_info", "One row for each flight.", _KEY_COLUMN, keep_extra_columns=True, read_whole=True
)


def joined_table(database_schema: str, name: str, columns: dict[str, Column]) -> Schema:
    return table(
        name,
        "Each wait time with its flight: all columns of both files, or those that a mapping picks.",
        columns,
        keep_extra_columns=True,
        database_schema=database_schema,
        issues_table="WaitTimesIssues",
    )


FULL_WAIT_TIMES = joined_table("data", "full_wait_times", _KEY_COLUMN)
