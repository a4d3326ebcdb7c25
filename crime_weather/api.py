"""What `import crime_weather` gives: `build_definitions`, and what a flow needs."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import dagster as dg

from crime_weather.defs.crime.schema import CHICAGO
from crime_weather.lib import run_settings
from crime_weather.lib.checks import PARTNERS_CHECK, READABLE_CHECK, AssetCheck
from crime_weather.lib.cleaning.cleaner import Cleaned, Cleaner
from crime_weather.lib.dataset import Dataset
from crime_weather.lib.definitions import definitions_of
from crime_weather.lib.errors import DataError
from crime_weather.lib.flow import Flow
from crime_weather.lib.raw import RawDataset
from crime_weather.lib.schema import (
    BIGINT,
    BOOLEAN,
    DATE,
    DECIMAL,
    DOUBLE,
    INTEGER,
    TEXT,
    TIME,
    TIMESTAMP,
    Schema,
    between,
    column,
    not_negative,
    table,
)
from crime_weather.lib.settings import Settings, setting
from crime_weather.lib.sources import resource as sources
from crime_weather.lib.sources.query import TableSource
from crime_weather.lib.sources.source import Source
from crime_weather.lib.specs import table_spec
from crime_weather.lib.warehouse import resource as warehouse
from crime_weather.shipped_files import SAMPLE

__all__ = [
    "BIGINT", "BOOLEAN", "DATE", "DECIMAL", "DOUBLE", "INTEGER", "PARTNERS_CHECK", "READABLE_CHECK",
    "SAMPLE", "TEXT", "TIME", "TIMESTAMP", "AssetCheck", "Cleaned", "Cleaner", "DataError",
    "Dataset", "Flow", "RawDataset", "Results",
    "RunSettings", "Schema", "Settings", "Source", "Sources",
    "TableSource", "Warehouse", "between", "build_definitions", "column", "not_negative", "setting",
    "table", "table_spec",
]  # fmt: skip

# The resources, as an asset asks for them: `workspace: RunSettings`, `sources: Sources` and
# `warehouse: Warehouse`.
RunSettings: TypeAlias = dg.ResourceParam[run_settings.RunSettings]
Sources: TypeAlias = dg.ResourceParam[sources.Sources]
Warehouse: TypeAlias = dg.ResourceParam[warehouse.Warehouse]
# What an asset yields. Dagster allows no such annotation on one that returns it.
Results: TypeAlias = Iterator[dg.MaterializeResult[Dataset]]


def build_definitions(
    *flows: Flow, main_job: bool = True, resources: Mapping[str, Any] | None = None
) -> dg.Definitions:
    """Return the main job and these flows, with no executor and no default IO manager.

    `resources` replace ours of the same key, or add to them.
    """
    watchdogs = dg.Definitions()
    if main_job:
        from crime_weather.defs.main_job import FLOW, WATCHDOGS

        flows, watchdogs = (FLOW, *flows), WATCHDOGS
    return dg.Definitions.merge(definitions_of(flows, CHICAGO, resources or {}), watchdogs)
