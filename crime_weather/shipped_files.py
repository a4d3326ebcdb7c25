"""Find the files that ship with the project, in a clone or in an installed wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_IN_WHEEL = _PACKAGE / "shipped"
_ROOT = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parent

SAMPLE = _ROOT / "data" / "sample"
DAGSTER_YAML = _ROOT / "dagster.yaml"
WORKSPACE_YAML = _ROOT / "workspace.yaml"
