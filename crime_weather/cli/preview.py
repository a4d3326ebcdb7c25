"""`crime-weather preview`"""

from collections.abc import Iterable
from functools import partial

import click
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.cli.tables import print_table
from crime_weather.lib.audit import ISSUES
from crime_weather.lib.frames import to_table
from crime_weather.lib.parallel import on_all_cores
from crime_weather.lib.profile import describe_columns, profile_batch
from crime_weather.lib.schema import (
    INTERNAL,
    MALFORMED,
    ROW,
    SOURCE,
    TEXT,
    arrow_schema,
    type_name,
)
from crime_weather.lib.wording import counted, shortened, some_of
from crime_weather.previewing import Computed, computed
from crime_weather.steps.publishing import is_sample, tally
from crime_weather.steps.reading import RawManifest

MOST_ENTRIES = 20


def show(asset: str, count: int, profile: bool) -> None:
    with computed(asset, whole=profile) as result:
        manifest = result.manifest
        files = some_of((file.name for file in manifest.files), 4)
        extent = "all" if profile else "the start"
        sample = " (the made-up sample)" if is_sample(manifest) else ""
        click.echo(f"{asset}, from {extent} of {files}{sample}. Nothing is published.")
        if not profile:
            read = counted(manifest.rows_read, "record")
            click.echo(f"Totals, types and matches rest on {read}. --profile reads everything.")
        if not len(rows := _first_rows(manifest.batches(result.stage), count)):
            click.echo("\nThese records are too few to give any rows.")
        else:
            shown = rows.drop_columns(
                [n for n in rows.column_names if n in INTERNAL and not _shows_a_fault(rows, n)]
            )
            print_table(shown, [type_name(field.type) for field in shown.schema])
        if not isinstance(manifest, RawManifest):
            _show_rules(result, rows)
        if profile and len(rows):
            _show_profile(manifest.batches(result.stage))


def _shows_a_fault(rows: pa.Table, name: str) -> bool:
    return name == MALFORMED and rows[name].null_count < len(rows)


def _first_rows(batches: Iterable[pa.Table], count: int) -> pa.Table:
    rows = pa.table({})
    for batch in batches:
        rows = pa.concat_tables(
            [rows, batch.slice(0, count - len(rows))], promote_options="default"
        )
        if len(rows) == count:
            break
    return rows


def _show_rules(result: Computed, rows: pa.Table) -> None:
    issues, read = result.issues, counted(result.manifest.rows_read, "record")
    if not issues:
        click.echo(f"\nNo rule left out a row or nulled a value in the {read} read.")
        return
    if ROW in rows.column_names:
        # Up to the last row shown, so that the records left out between them are there too.
        origins = pa.table({"source": rows[SOURCE].cast(TEXT), "last": rows[ROW]})
        last_rows = origins.group_by("source").aggregate([("last", "max")])
        entries = result.stage.read_all(issues, arrow_schema(ISSUES)).join(last_rows, "source")
        entries = entries.filter(pc.field("row") <= pc.field("last_max"))
        click.echo(
            f"\nWhat the rules did up to the last of these rows:{'' if entries else ' nothing.'}"
        )
        if entries:
            in_order = entries.sort_by([("source", "ascending"), ("row", "ascending")])
            shown = in_order.select(["source", "row", "action", "rule", "column", "value"])
            print_table(shown.slice(0, MOST_ENTRIES))
    click.echo(f"\nWhat the rules did to the {read} read:")
    print_table(to_table(tally(result.stage, issues)))


def _show_profile(batches: Iterable[pa.Table]) -> None:
    profiles = list(on_all_cores(partial(profile_batch, batch) for batch in batches))
    columns = describe_columns(profiles)
    click.echo(f"\nThe columns, over {counted(sum(batch.rows for batch in profiles), 'row')}:")
    described = [
        {
            "column": column.name,
            "type": column.type,
            "nulls": column.nulls,
            "distinct": column.distinct,
            "lowest": _brief(column.lowest),
            "highest": _brief(column.highest),
        }
        for column in columns
    ]
    print_table(pa.Table.from_pylist(described))
    commonest = [
        {"column": "" if rank else c.name, "value": str(value), "rows": rows}
        for c in columns
        for rank, (value, rows) in enumerate(c.commonest)
    ]
    if commonest:
        click.echo("\nThe commonest of the values that repeat:")
        print_table(pa.Table.from_pylist(commonest))


def _brief(value: object) -> str | None:
    return None if value is None else shortened(str(value), 19)
