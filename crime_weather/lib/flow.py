"""A flow: assets that run together, with their sources, settings, job and triggers."""

from collections.abc import Sequence
from dataclasses import dataclass

from dagster import AssetsDefinition
from pydantic.fields import FieldInfo

from crime_weather.lib.settings import Settings
from crime_weather.lib.sources.source import Source

FLOW_TAG = "crime_weather/flow"


@dataclass(frozen=True, eq=False)
class Flow:
    """Its name is that of its asset group, and starts those of its job, schedule and sensor."""

    name: str
    description: str
    assets: Sequence[AssetsDefinition]
    sources: Sequence[Source] = ()
    settings: Sequence[type[Settings]] = ()
    # Whether its triggers start switched on, and how often its sensor looks at the sources.
    starts_on: bool = False
    poll_seconds: int = 15

    @property
    def job_name(self) -> str:
        return f"{self.name}_job"


def declared_settings(flows: Sequence[Flow]) -> dict[str, FieldInfo]:
    """Return every setting by name: each flow's own, and then those that all share."""
    shared = Settings.declared()
    own: dict[str, FieldInfo] = {}
    for flow in flows:
        for source in flow.sources:
            own |= source.fields
        for kind in flow.settings:
            own |= {name: field for name, field in kind.declared().items() if name not in shared}
    return own | shared
