"""What a flow's step hands to its asset."""

from dataclasses import dataclass, field

from crime_weather.schemas.columns import Schema
from crime_weather.staging import Manifest
from crime_weather.steps.inputs import Input
from crime_weather.transforms.accounts import Account
from crime_weather.warehouse.publish import Published


@dataclass(frozen=True)
class Outcome:
    manifest: Manifest
    schema: Schema
    published: Published
    inputs: list[Input]
    # One for each input. The first is recorded in `PipelineLoads`.
    accounts: list[Account]
    # Which rows found no partner in the join, if any.
    unmatched: str | None = None
    facts: dict[str, float] = field(default_factory=dict)
