"""What the Dagster UI shows of a materialization."""

from typing import Any

import dagster as dg
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.lib.frames import to_table
from crime_weather.lib.row_counts import RowCounts
from crime_weather.lib.schema import INTERNAL
from crime_weather.lib.warehouse.publish import Published
from crime_weather.lib.wording import some_of
from crime_weather.staging import Manifest, Stage
from crime_weather.steps.publishing import tally
from crime_weather.steps.reading import RawManifest

PREVIEW_ROWS = 5


def staged(stage: Stage, manifest: Manifest, day_column: str | None = None) -> dict[str, Any]:
    metadata = {"dagster/row_count": manifest.rows, **counts_by_rule(stage, manifest)}
    if manifest.parts:
        metadata["preview"] = preview(stage.read(manifest.parts[0]))
    if manifest.parts and day_column:
        days = pa.chunked_array(
            chunk for part in manifest.parts for chunk in stage.read(part)[day_column].chunks
        )
        metadata["date range"] = "{min} to {max}".format(**pc.min_max(days).as_py())
    return metadata


def files(*sources: RawManifest) -> dict[str, Any]:
    tables = [table for source in sources for table in source.tables]
    lists = {
        "files": [table.name for table in tables],
        "skipped files": [name for source in sources for name in source.skipped],
        "absent columns": [column for table in tables for column in table.absent],
        "ignored columns": [column for table in tables for column in table.ignored],
    }
    return {label: some_of(dict.fromkeys(names), 100) for label, names in lists.items() if names}


def published(result: Published) -> dict[str, Any]:
    return {
        "dagster/row_count": result.rows_held,
        "dagster/table_name": result.table,
        "database": result.database,
        "rows written": result.rows_written,
    }


def accounted(account: RowCounts) -> dict[str, Any]:
    return {
        "rows read": account.read,
        "rows rejected": account.rejected,
        "rows superseded": account.superseded,
        "rows unmatched": account.unmatched,
        "values nulled": account.nulled,
    }


def counts_by_rule(stage: Stage, manifest: Manifest) -> dict[str, Any]:
    if not manifest.issues:
        return {}
    return {"counts by rule": as_table(to_table(tally(stage, manifest.issues)))}


def preview(rows: pa.Table) -> dg.TableMetadataValue:
    shown = [name for name in rows.column_names if name not in INTERNAL]
    return as_table(rows.select(shown).slice(0, PREVIEW_ROWS))


def as_table(rows: pa.Table) -> dg.TableMetadataValue:
    """A table, not Markdown, so that text from a file stays text."""
    records = [
        dg.TableRecord({name: "" if value is None else str(value) for name, value in row.items()})
        for row in rows.to_pylist()
    ]
    return dg.MetadataValue.table(
        records, dg.TableSchema([dg.TableColumn(name) for name in rows.column_names])
    )
