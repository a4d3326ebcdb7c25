"""Derive an asset's declaration from its schema, so that the UI's columns and checks follow it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import dagster as dg

from crime_weather.lib.checks import COLUMNS_CHECK, ROW_COUNTS_CHECK, SCHEMA_CHECK, AssetCheck
from crime_weather.lib.dataset import Dataset
from crime_weather.lib.metadata import column_schema
from crime_weather.lib.run_settings import RunSettings
from crime_weather.lib.schema import Schema, as_text, traits

IO_MANAGER_KEY = "dataset_io_manager"

# For each column, the upstream assets' columns that it comes from.
Lineage = Mapping[str, list[tuple[str, str]]]


@dataclass(frozen=True)
class Storage:
    """Tells the IO manager what an asset holds, and whether the database has it."""

    schema: Schema
    published: bool
    # Finds the table, where a setting can give it another name than the schema's.
    locate: Callable[[RunSettings], Schema] | None = None

    def table(self, run: RunSettings) -> Schema:
        return self.locate(run) if self.locate else self.schema


# By asset name. Dagster's own metadata holds only what it can serialize, which a schema is not.
STORAGE: dict[str, Storage] = {}


def table_spec(
    name: str,
    schema: Schema,
    *checks: AssetCheck,
    published: bool = True,
    lineage: Lineage | None = None,
    locate: Callable[[RunSettings], Schema] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Return the arguments of `dg.asset` for an asset that gives a `Dataset`.

    It is a table in the database or, if not `published`, rows staged in the work folder.
    """
    kinds = {"pandas", "pandera", *(["sql"] if published else [])}
    spec = _spec(name, Storage(schema, published, locate), SCHEMA_CHECK, ROW_COUNTS_CHECK, *checks)
    if lineage:
        spec["metadata"]["dagster/column_lineage"] = dg.TableColumnLineage(
            {
                column: [dg.TableColumnDep(dg.AssetKey(asset), origin) for asset, origin in origins]
                for column, origins in lineage.items()
            }
        )
    spec["metadata"] |= options.pop("metadata", {})
    return {**spec, "kinds": kinds, **options}


def raw_spec(name: str, schema: Schema) -> dict[str, Any]:
    """Return the arguments of `dg.asset` for an asset that names a source's files."""
    spec = _spec(name, Storage(as_text(schema), published=False), SCHEMA_CHECK, COLUMNS_CHECK)
    return {**spec, "kinds": {"csv", "parquet", "excel"}}


def parsed_from(raw: str, schema: Schema) -> Lineage:
    """Return the lineage of a table that is cleaned from one raw asset."""
    return {
        name: [(raw, origin) for origin in traits(column).made_from or (name,)]
        for name, column in schema.columns.items()
    }


def _spec(name: str, storage: Storage, *checks: AssetCheck) -> dict[str, Any]:
    STORAGE[name] = storage
    return {
        "name": name,
        # A flow that has no source can be passed over.
        "output_required": False,
        "dagster_type": Dataset,
        "io_manager_key": IO_MANAGER_KEY,
        "metadata": {"dagster/column_schema": column_schema(storage.schema)},
        "check_specs": [
            dg.AssetCheckSpec(c.name, asset=name, description=c.description, blocking=c.blocking)
            for c in checks
        ],
    }
