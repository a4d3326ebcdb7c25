"""Format what the Dagster UI shows of a materialization and of its standard checks."""

from collections.abc import Mapping

import dagster as dg
import pyarrow as pa

from crime_weather.lib.checks import ROW_COUNTS_CHECK, SCHEMA_CHECK
from crime_weather.lib.row_counts import RowCounts
from crime_weather.lib.schema import INTERNAL, MALFORMED, Schema, traits, type_name
from crime_weather.lib.wording import counted

PREVIEW_ROWS = 5
SAMPLE_NOTE = {"data": "The made-up sample. Set a source to load your own."}


def row_counts(counts: RowCounts) -> dict[str, int]:
    return {
        "rows read": counts.read,
        "rows rejected": counts.rejected,
        "rows superseded": counts.superseded,
        "rows unmatched": counts.unmatched,
        "rows filtered": counts.filtered,
        "values nulled": counts.nulled,
    }


def preview(rows: pa.Table) -> dg.TableMetadataValue:
    shown = [name for name in rows.column_names if name not in INTERNAL]
    return as_table(rows.select(shown).slice(0, PREVIEW_ROWS))


def as_table(rows: pa.Table) -> dg.TableMetadataValue:
    """Show rows as a table, not as Markdown, so that text from a file stays text."""
    records = [
        dg.TableRecord({name: "" if value is None else str(value) for name, value in row.items()})
        for row in rows.to_pylist()
    ]
    return dg.MetadataValue.table(
        records, dg.TableSchema([dg.TableColumn(name) for name in rows.column_names])
    )


def column_schema(schema: Schema) -> dg.TableSchema:
    return dg.TableSchema(
        [
            dg.TableColumn(
                name,
                type_name(traits(column).type),
                column.description,
                dg.TableColumnConstraints(
                    nullable=column.nullable,
                    other=[str(rule.description or rule.name) for rule in column.checks],
                ),
            )
            for name, column in schema.columns.items()
            if name != MALFORMED
        ]
    )


def schema_result(schema: Schema, passed: int, rows: int) -> dg.AssetCheckResult:
    """Report how many of the rows Pandera has passed."""
    rules = len(schema.checks) + sum(len(column.checks) for column in schema.columns.values())
    return SCHEMA_CHECK.result(
        passed == rows,
        f"{passed:,} of {counted(rows, 'row')} passed the types of "
        f"{counted(len(schema.columns), 'column')} and {counted(rules, 'rule')}.",
        rows_validated=passed,
    )


def row_counts_result(counts: Mapping[str, RowCounts]) -> dg.AssetCheckResult:
    """Report whether each input's rows add up. The evidence is that of the first."""
    lines = [f"{name}: {c}" if len(counts) > 1 else str(c) for name, c in counts.items()]
    return ROW_COUNTS_CHECK.result(
        all(each.is_balanced for each in counts.values()),
        "\n".join(lines),
        **row_counts(next(iter(counts.values()))),
    )
