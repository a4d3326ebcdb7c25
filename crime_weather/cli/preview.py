"""`crime-weather preview`"""

from functools import partial

import click
import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.cli.flows import EVERYTHING, load_module
from crime_weather.cli.tables import print_table
from crime_weather.lib.cleaning.issues import tally
from crime_weather.lib.dataset import Dataset
from crime_weather.lib.parallel import on_all_cores
from crime_weather.lib.preview import computed
from crime_weather.lib.profile import describe_columns, profile_batch
from crime_weather.lib.schema import (
    INTERNAL,
    MALFORMED,
    ROW,
    SOURCE,
    TEXT,
    type_name,
)
from crime_weather.lib.wording import counted, shortened

MOST_ENTRIES = 20


def show(asset: str, count: int, profile: bool, module: str | None) -> None:
    with computed(asset, load_module(module or EVERYTHING)[1], whole=profile) as datasets:
        dataset = datasets[-1]
        extent = "all" if profile else "the start"
        sample = " (the made-up sample)" if dataset.provenance.is_sample else ""
        files = dataset.provenance.file_names
        click.echo(f"{asset}, from {extent} of {files}{sample}. Nothing is published.")
        # A table that was computed from the database has the rules behind it further up.
        cleaned = next((d for d in reversed(datasets) if "files parsed" in d.metadata), None)
        cleaned = next((d for d in reversed(datasets) if d.provenance.issues), cleaned)
        if cleaned and not profile:
            read = counted(cleaned.counts.read, "record")
            click.echo(f"Totals, types and matches rest on {read}. --profile reads everything.")
        if not len(rows := dataset.head(count)):
            click.echo("\nThese records are too few to give any rows.")
        else:
            shown = rows.drop_columns(
                [n for n in rows.column_names if n in INTERNAL and not _shows_a_fault(rows, n)]
            )
            print_table(shown, [type_name(field.type) for field in shown.schema])
        if cleaned:
            # Rows from the database do not say where they came from, but those cleaned for it do.
            if dataset.counts.action == "published" and ROW not in rows.column_names:
                rows = next(d for d in datasets if "files parsed" in d.metadata).head(count)
            _show_rules(cleaned, rows)
        if profile and len(rows):
            _show_profile(dataset)


def _shows_a_fault(rows: pa.Table, name: str) -> bool:
    return name == MALFORMED and rows[name].null_count < len(rows)


def _show_rules(cleaned: Dataset, rows: pa.Table) -> None:
    issues, read = cleaned.issues(), counted(cleaned.counts.read, "record")
    if not issues:
        click.echo(f"\nNo rule left out a row or nulled a value in the {read} read.")
        return
    if ROW in rows.column_names:
        # Up to the last row shown, so that the records left out between them are there too.
        origins = pa.table({"source": rows[SOURCE].cast(TEXT), "last": rows[ROW]})
        last_rows = origins.group_by("source").aggregate([("last", "max")])
        entries = issues.join(last_rows, "source")
        entries = entries.filter(pc.field("row") <= pc.field("last_max"))
        click.echo(
            f"\nWhat the rules did up to the last of these rows:{'' if entries else ' nothing.'}"
        )
        if entries:
            in_order = entries.sort_by([("source", "ascending"), ("row", "ascending")])
            shown = in_order.select(["source", "row", "action", "rule", "column", "value"])
            print_table(shown.slice(0, MOST_ENTRIES))
    click.echo(f"\nWhat the rules did to the {read} read:")
    print_table(tally(issues))


def _show_profile(dataset: Dataset) -> None:
    folder = dataset.work_folder.staging
    tasks = (partial(profile_batch, batch, folder=folder) for batch in dataset.batches())
    profiles = list(on_all_cores(tasks))
    columns = describe_columns(profiles, folder)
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
