"""Clean Chicago's crime data and daily weather, join them by date and publish the result.

The public names are those of `api`. They are imported on first use, so that a command starts fast.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import crime_weather.lib.startup  # noqa: F401

if TYPE_CHECKING:
    from crime_weather.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        # `from crime_weather import cli` asks for a submodule in the same way.
        if name == "__all__" or not (name.startswith("_") or find_spec(f"{__name__}.{name}")):
            return getattr(import_module("crime_weather.api"), name)
        raise AttributeError(name)
