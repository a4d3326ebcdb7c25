"""Find flows in the definitions of a module."""

import sys
from importlib import import_module

import dagster as dg

from crime_weather.lib.definitions import launchpad_in
from crime_weather.lib.errors import DataError
from crime_weather.lib.flow import Flow
from crime_weather.lib.resources import Launchpad

MAIN_JOB, EVERYTHING = "crime_weather.definitions", "crime_weather.all_definitions"


def load_module(module: str) -> tuple[dg.Definitions, Launchpad]:
    # As in Dagster's own commands, a module can be in the working folder.
    sys.path.append("")
    try:
        definitions = getattr(import_module(module), "defs", None)
    except ModuleNotFoundError as error:
        raise DataError(f"{module} cannot be imported: {error}.") from None
    if not (isinstance(definitions, dg.Definitions) and (launchpad := launchpad_in(definitions))):
        raise DataError(f"{module} has no `defs` that `build_definitions` made.")
    return definitions, launchpad


def find_flow(name: str | None, module: str | None) -> tuple[dg.Definitions, Flow]:
    """Return the flow of that name, or else the first, with the definitions that have it."""
    definitions, launchpad = load_module(module or (EVERYTHING if name else MAIN_JOB))
    for flow in launchpad.flows:
        if name in (None, flow.name):
            return definitions, flow
    known = ", ".join(flow.name for flow in launchpad.flows)
    raise DataError(f"There is no flow {name}. The flows are {known}.")
