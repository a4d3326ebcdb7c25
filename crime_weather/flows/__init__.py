"""More flows, built on the public API alone. Each module or package here gives its `FLOW`."""

from importlib import import_module
from pkgutil import iter_modules

from crime_weather import Flow


def find_flows() -> list[Flow]:
    names = (module.name for module in iter_modules(__path__) if module.name != "definitions")
    return [import_module(f"{__name__}.{name}").FLOW for name in names]
