"""Digest the things that staged rows depend on, code included."""

import json
import pickle
import re
import sys
import sysconfig
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import duckdb
import pandas as pd
import pyarrow as pa
import xxhash

_LIB = Path(__file__).parent
_INSTALLED = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
_IMPORT = re.compile(r"(?m)^\s*(?:from ([\w.]+) import (\([^)]*|.*)|import ([\w.]+))")
# The package's own front doors lead to every flow, and to nothing else that `lib` lacks.
_FACADES = ("crime_weather", "crime_weather.toolkit")


def digest(*ingredients: object) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(ingredients, default=_spelled).encode())


def _spelled(value: object) -> str:
    # The `repr` of a frame or an array leaves values out.
    is_data = type(value).__module__.startswith(("pandas", "numpy", "pyarrow"))
    is_data = is_data and not isinstance(value, pa.DataType)
    return xxhash.xxh3_128_hexdigest(pickle.dumps(value)) if is_data else repr(value)


@cache
def library_version() -> str:
    """Digest the shared code that makes staged rows, and the libraries under it."""
    paths = [*_LIB.glob("*.py"), *_LIB.glob("readers/*.py"), *_LIB.glob("cleaning/*.py")]
    code = [path.read_text("utf-8") for path in sorted(paths)]
    return digest(pd.__version__, pa.__version__, duckdb.__version__, code)


def function_version(function: Callable[..., Any]) -> str:
    """Digest the code behind a function. One with hidden state never has the same digest twice."""
    if getattr(function, "__closure__", True):
        return uuid4().hex
    return digest(function.__qualname__, module_version(function.__module__))


@cache
def module_version(name: str) -> str:
    """Digest a module, with all that it imports from its own project."""
    if not getattr(sys.modules.get(name), "__file__", None):
        return uuid4().hex
    code: dict[str, str] = {}

    def visit(module_name: str) -> None:
        module = sys.modules.get(module_name)
        path = Path(getattr(module, "__file__", None) or "")
        is_own = module_name.partition(".")[0] == name.partition(".")[0]
        if module_name in code or module_name in _FACADES or path.suffix != ".py":
            return
        if path.is_relative_to(_LIB) or (not is_own and any(map(path.is_relative_to, _INSTALLED))):
            return
        code[module_name] = path.read_text("utf-8", "replace")
        for parent, members, plain in _IMPORT.findall(code[module_name]):
            if dots := len(parent) - len(parent.lstrip(".")):
                package = str(module and module.__package__).rsplit(".", dots - 1)[0]
                parent = f"{package}.{parent[dots:]}".rstrip(".")
            for imported in (
                plain,
                parent,
                *(f"{parent}.{m}" for m in re.findall(r"\w+", members)),
            ):
                visit(imported)

    visit(name)
    return digest(library_version(), sorted(code.values()))
