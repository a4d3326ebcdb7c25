"""Format what the Dagster UI shows of a materialization."""

import dagster as dg
import pyarrow as pa

from crime_weather.lib.row_counts import RowCounts
from crime_weather.lib.schema import INTERNAL, MALFORMED, Schema, traits, type_name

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
