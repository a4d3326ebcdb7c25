"""The settings of one run, and how it was started."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, tzinfo
from functools import cached_property
from typing import Any, TypeVar

from crime_weather.lib.settings import Settings, variable

S = TypeVar("S", bound=Settings)

_TRIGGER_TAGS = {"dagster/schedule_name", "dagster/sensor_name"}


def is_unattended(tags: Mapping[str, str]) -> bool:
    """Tell whether a schedule or a sensor started the run."""
    return not _TRIGGER_TAGS.isdisjoint(tags)


@dataclass
class RunSettings:
    """The `workspace` resource: the `CW_` variables, with the Launchpad's fields on top."""

    overrides: Mapping[str, Any] = field(default_factory=dict)
    zone: tzinfo = UTC
    run_id: str = ""
    tags: Mapping[str, str] = field(default_factory=dict)
    # Whether Dagster's web server or daemon started it, so that there is no terminal.
    is_from_ui: bool = False

    @cached_property
    def today(self) -> date:
        return datetime.now(self.zone).date()

    @cached_property
    def settings(self) -> Settings:
        """The settings that all flows share."""
        return self.load(Settings)

    def load(self, kind: type[S], only: Iterable[str] = ()) -> S:
        """Return a flow's settings, validated. With `only`, all others keep their defaults."""
        given = {name: self.given(name) for name in only or kind.declared()}
        return kind.parse({name: value for name, value in given.items() if value is not None})

    def given(self, name: str) -> Any:
        """Return a setting as it was typed, or None. An empty value counts as unset."""
        value = self.overrides.get(name, os.environ.get(variable(name), ""))
        return (value.strip() or None) if isinstance(value, str) else value
