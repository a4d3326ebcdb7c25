"""The Dagster instance that `run` and `ui` share, so that both see the same history."""

import os
import shutil
from pathlib import Path

import dagster as dg
from filelock import FileLock

from crime_weather.cli.upkeep import delete_old_runs
from crime_weather.lib.errors import DataError
from crime_weather.lib.run_settings import RunSettings
from crime_weather.lib.settings import Settings
from crime_weather.shipped_files import DAGSTER_YAML


def open_instance() -> dg.DagsterInstance:
    """Open the instance in DAGSTER_HOME, which by default is in the work folder."""
    home = Path(os.environ.get("DAGSTER_HOME") or _own_home()).expanduser().absolute()
    try:
        home.mkdir(parents=True, exist_ok=True)
        # Two first runs at once would both try to create Dagster's tables.
        with FileLock(home / "setup.lock"):
            if not (home / "dagster.yaml").exists():
                shutil.copyfile(DAGSTER_YAML, home / "dagster.yaml")
            os.environ["DAGSTER_HOME"] = str(home)
            instance = dg.DagsterInstance.get()
            _ = instance.run_storage
    except OSError as error:
        raise DataError(f"Dagster's history cannot be kept in {home}: {error.strerror}.") from None
    bound_history(instance)
    return instance


def bound_history(instance: dg.DagsterInstance) -> None:
    """Delete old runs, unless the history is the user's own, which other projects may share."""
    if Path(instance.root_directory) == _own_home():
        delete_old_runs(instance)


def _own_home() -> Path:
    return RunSettings().load(Settings, only=["work_dir"]).work_path / "dagster"
