"""What a flow's step hands to its asset."""

from dataclasses import dataclass, field

from crime_weather.lib.row_counts import RowCounts
from crime_weather.lib.schema import Schema
from crime_weather.lib.warehouse.publish import Published
from crime_weather.staging import Manifest
from crime_weather.steps.inputs import Input


@dataclass(frozen=True)
class Outcome:
    manifest: Manifest
    schema: Schema
    published: Published
    inputs: list[Input]
    # One for each input. The first is recorded in `PipelineLoads`.
    accounts: list[RowCounts]
    # Which rows found no partner in the join, if any.
    unmatched: str | None = None
    facts: dict[str, float] = field(default_factory=dict)
