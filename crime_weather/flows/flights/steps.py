"""From wait times and flights to `data.full_wait_times`."""

from functools import partial

import pyarrow as pa

from crime_weather.flows.flights.lossless import as_type, lossless_type
from crime_weather.flows.flights.mapping import Mapping
from crime_weather.flows.flights.schema import (
    FLIGHT_INFO,
    KEY,
    WAIT_TIMES,
    WAIT_TIMES_ISSUES,
    joined_table,
)
from crime_weather.flows.flights.transforms import (
    clean_keyed,
    flight_columns,
    join_flights,
    match_flights,
)
from crime_weather.flows.outcome import Outcome
from crime_weather.lib.frames import to_array, to_frame, to_table
from crime_weather.lib.row_counts import RowCounts
from crime_weather.lib.schema import ORIGIN, Schema, arrow_schema, carried
from crime_weather.lib.wording import counted
from crime_weather.staging import Manifest, Part, Stage, Staged, digest
from crime_weather.steps.cache import Cache, made_from, stage_issues, stage_rows
from crime_weather.steps.inputs import read_clean
from crime_weather.steps.publishing import publish_accounted, staged_content, tally
from crime_weather.workspace import Workspace


def full_wait_times(workspace: Workspace, asset: str) -> Outcome:
    """Each wait time with its flight, published as `data.full_wait_times`."""
    mapping = Mapping.load(workspace.settings.flights_mapping)
    waits = read_clean(workspace, "wait_times_source", WAIT_TIMES, clean_keyed)
    flights = read_clean(workspace, "flight_info_source", FLIGHT_INFO, clean_keyed)
    cache = Cache(workspace, asset)
    stage, version = cache.stage, digest(waits.clean.version, flights.clean.version)

    all_waits, all_flights = (stage.read_all(given.clean.parts) for given in (waits, flights))
    renamed = flight_columns(waits.schema.columns, flights.schema.columns)
    # From all flights, so that a column's type does not depend on which of them are wanted.
    text = {name: all_waits[name] for name in waits.schema.columns}
    text |= {new: all_flights[old] for old, new in renamed.items()}
    names = mapping.names(list(text))
    columns = {new: carried(lossless_type(text[old])) for new, old in names.items()}
    schema = joined_table(*mapping.target, columns)

    matches = match_flights(all_waits[KEY], to_frame(all_flights))
    distinct = to_table(matches.flights.drop(columns=ORIGIN).rename(columns=renamed))
    lookup, jobs, start = stage.write(version, distinct.combine_chunks()), {}, 0
    for part in waits.clean.parts:
        positions = matches.positions.slice(start, part.rows)
        jobs[digest(part, lookup, names)] = partial(_join, part, lookup, positions, names, schema)
        start += part.rows
    joined = [done.parts[0] for done in cache.compute(jobs, Staged, "Joining")]
    flight_issues = flights.clean.issues + stage_issues(stage, version, matches.issues)
    staged = Staged(parts=joined, issues=waits.clean.issues + flight_issues)
    manifest = cache.finish(Manifest, **made_from([waits.clean, flights.clean], staged))

    accounts = [
        RowCounts.of(waits.raw.rows, manifest.rows, tally(stage, waits.clean.issues)),
        RowCounts.of(
            flights.raw.rows, matches.flights_used, tally(stage, flight_issues), "joined"
        ).assert_balanced(),
    ]
    published = publish_accounted(
        workspace,
        manifest,
        accounts[0],
        staged_content(stage, schema, joined),
        staged_content(stage, WAIT_TIMES_ISSUES, manifest.issues),
    )
    alone = matches.positions.null_count
    unmatched = f"No flight for {counted(alone, 'wait time')}, kept with nulls." if alone else None
    return Outcome(manifest, schema, published, [waits, flights], accounts, unmatched)


def _join(
    part: Part,
    lookup: Part,
    positions: pa.Array,
    names: dict[str, str],
    schema: Schema,
    stage: Stage,
    key: str,
) -> Staged:
    text = join_flights(to_frame(stage.read(part)), to_frame(stage.read(lookup)), positions)
    typed = {f.name: as_type(to_array(text[names[f.name]]), f.type) for f in arrow_schema(schema)}
    rows = pa.table(typed | {name: to_array(text[name]) for name in ORIGIN})
    return Staged(parts=stage_rows(stage, key, to_frame(rows), schema))
