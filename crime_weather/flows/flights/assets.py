"""From wait times and flights to `data.full_wait_times`."""

from collections.abc import Iterator

import dagster as dg
import pyarrow as pa
from pydantic import FilePath

import crime_weather as cw
from crime_weather.flows.flights.key_index import KeyIndex
from crime_weather.flows.flights.lossless import as_type, lossless_type
from crime_weather.flows.flights.mapping import Mapping
from crime_weather.flows.flights.schema import (
    FLIGHT_INFO,
    FULL_WAIT_TIMES,
    KEY,
    WAIT_TIMES,
    joined_table,
)
from crime_weather.flows.flights.transforms import (
    clean_keyed,
    flight_columns,
    join_flights,
    match_flights,
)
from crime_weather.toolkit import ORIGIN, counted, extra_column, to_array

WAITS_SOURCE = cw.Source(
    "wait_times_source",
    "data/wait_times.csv",
    "The wait times: a file, folder, glob or `az://` path.",
    sample=cw.SAMPLE / "wait_times.csv",
)
FLIGHTS_SOURCE = cw.Source(
    "flight_info_source",
    "data/flight_info.csv",
    "The flights: a file, folder, glob or `az://` path.",
    sample=cw.SAMPLE / "flight_info.csv",
)
CHECKS = cw.READABLE_CHECK, cw.PARTNERS_CHECK


class FlightsSettings(cw.Settings):
    flights_mapping: FilePath | None = cw.setting(
        None,
        "A JSON file that picks and renames the joined columns, and names their table.",
        "launchpad",
    )


def _mapping(run: cw.RunSettings) -> Mapping:
    return Mapping.load(run.load(FlightsSettings).flights_mapping)


def _mapped_table(run: cw.RunSettings) -> cw.Schema:
    return joined_table(*_mapping(run).target, {})


@dg.asset(**cw.table_spec("full_wait_times", FULL_WAIT_TIMES, *CHECKS, locate=_mapped_table))
def full_wait_times(
    sources: cw.Sources, warehouse: cw.Warehouse, workspace: cw.RunSettings
) -> cw.Results:
    """Each wait time with its flight, published as `data.full_wait_times`."""
    if sources.should_load(WAITS_SOURCE):
        mapping = _mapping(workspace)
        waits = sources.read(WAITS_SOURCE, WAIT_TIMES).clean(clean_keyed)
        flights = sources.read(FLIGHTS_SOURCE, FLIGHT_INFO).clean(clean_keyed)
        joined, alone = _join(waits, flights, mapping)
        finding = f"No flight for {counted(alone, 'wait time')}, kept with nulls."
        partners = cw.PARTNERS_CHECK.result(
            not alone, finding if alone else "Every wait time has its flight.", alone=alone
        )
        yield warehouse.publish(joined).result(cw.READABLE_CHECK, partners)


def _join(waits: cw.Dataset, flights: cw.Dataset, mapping: Mapping) -> tuple[cw.Dataset, int]:
    """Return the joined rows, and how many of them have no flight."""
    renamed = flight_columns(waits.schema.columns, flights.schema.columns)
    # From all flights, so that a column's type does not depend on which of them are wanted.
    origins = {name: (waits, name) for name in waits.schema.columns}
    origins |= {new: (flights, old) for old, new in renamed.items()}
    names = mapping.names(list(origins))
    types = {new: lossless_type(_text(*origins[old])) for new, old in names.items()}
    schema = joined_table(*mapping.target, {name: extra_column(types[name]) for name in names})

    keys = KeyIndex(to_array(flights.to_arrow([KEY])[KEY]))
    matches = match_flights(waits.batches([KEY, *ORIGIN]), flights.to_pandas(origin=True), keys)
    lookup = {
        new: pa.concat_arrays([as_type(text, types[new]) for text in _text(*origins[old])])
        for new, old in names.items()
        if old in renamed.values()
    }
    waits = waits.with_parts(waits.schema, waits.parts, waits.stage_issues(matches.waits_alone))
    joined = waits.map_batches(
        join_flights, schema, keys=keys, flights=lookup, names=names, layout=schema
    )
    used = flights.with_parts(
        flights.schema, [], flights.stage_issues(matches.issues), used=matches.used, action="joined"
    )
    return joined.with_inputs(used).with_total_counts(), len(matches.waits_alone)


def _text(rows: cw.Dataset, name: str) -> Iterator[pa.Array]:
    return (to_array(batch[name]) for batch in rows.batches([name]))


FLOW = cw.Flow(
    "flights",
    "Joins wait times to flights.",
    [full_wait_times],
    [WAITS_SOURCE, FLIGHTS_SOURCE],
    [FlightsSettings],
)
