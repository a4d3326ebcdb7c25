"""The tables that account for the others."""

from pandera.pandas import Check

from crime_weather.lib.schema import (
    BIGINT,
    BOOLEAN,
    DATE,
    INTEGER,
    TEXT,
    TIMESTAMP,
    Schema,
    column,
    table,
)

REJECTED, SUPERSEDED, NULLED, UNMATCHED = "rejected", "superseded", "nulled", "unmatched"
FILTERED = "filtered"
ACTIONS = [REJECTED, SUPERSEDED, NULLED, UNMATCHED, FILTERED]
VALUE_EXCERPT = 400


def issues_table(name: str) -> Schema:
    return table(
        name,
        "What the rules did to rows and values in the latest load.",
        {
            "source": column(TEXT, "The name of the file.", required=True, length=1000),
            "row": column(
                BIGINT, "1 is the first record after the header; empty lines don't count."
            ),
            "column": column(TEXT, "The column at fault. Null when it is the whole record."),
            "value": column(
                TEXT,
                f"The first {VALUE_EXCERPT} characters of the value at fault.",
                # SQL Server counts an emoji as two.
                length=2 * VALUE_EXCERPT,
            ),
            "rule": column(TEXT, "The rule that applied.", required=True, length=50),
            "action": column(
                TEXT,
                "What was done.",
                Check.isin(ACTIONS, name="unknown_action", description=", ".join(ACTIONS)),
                required=True,
                length=20,
            ),
            "rows": column(BIGINT, "The rows that the entry stands for.", required=True),
        },
        indexes=("rule",),
    )


ISSUES = issues_table("Issues")

LOADS = table(
    "PipelineLoads",
    "One row for each time a table was published.",
    {
        "load_number": column(BIGINT, "Counts the loads in order.", required=True),
        "table_name": column(TEXT, "The table that was published.", required=True),
        "run_id": column(TEXT, "The Dagster run.", required=True),
        "loaded_at": column(TIMESTAMP, "When, in UTC.", required=True),
        "sources": column(
            TEXT, "JSON: each source file's location and version.", required=True, length=None
        ),
        "is_sample": column(BOOLEAN, "Whether the data is the made-up sample.", required=True),
        "rows_read": column(BIGINT, "Records read.", required=True),
        "rows_published": column(BIGINT, "Rows in the table after the load.", required=True),
        "rows_rejected": column(BIGINT, "Records that were unusable.", required=True),
        "rows_superseded": column(BIGINT, "Records that another one replaced.", required=True),
        "rows_unmatched": column(BIGINT, "Records that the join left out.", required=True),
        "values_nulled": column(BIGINT, "Bad values in records that stayed.", required=True),
        "rows_written": column(BIGINT, "Rows that this load had to write.", required=True),
        "format_version": column(INTEGER, "The layout of these tables.", required=True),
        "rows_filtered": column(BIGINT, "Records that were left out on purpose."),
        "rows_added": column(BIGINT, "Rows that are new, in a table that keeps its history."),
        "rows_changed": column(BIGINT, "Its rows that have new values."),
        "rows_removed": column(BIGINT, "Its rows that have gone."),
        "rows_kept": column(BIGINT, "Its rows that come from files which this load did not read."),
        "values_filled": column(TEXT, "JSON: each column's values that were read.", length=None),
    },
    indexes=("load_number",),
)

FINGERPRINTS = table(
    "PipelineFingerprints",
    "What each published table holds, so that a run writes only what changed.",
    {
        "table_name": column(TEXT, "The published table.", required=True),
        "day": column(DATE, "The day within it. Null for a table that is written whole."),
        "fingerprint": column(TEXT, "A digest of those rows.", required=True, length=32),
    },
    indexes=("table_name",),
)
