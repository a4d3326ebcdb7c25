import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from crime_weather_tests.project import Project

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_REAL_FILES = os.environ.get("CW_REAL_FILES") and Path(os.environ["CW_REAL_FILES"]).absolute()


@pytest.fixture(autouse=True)
def _own_folder_and_no_settings(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("CW_", "DAGSTER_", "AZURE_", "PG", "FREETDS")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("DAGSTER_DISABLE_TELEMETRY", "1")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def real():
    if not _REAL_FILES:
        pytest.skip("CW_REAL_FILES does not name the folder of real files")
    return _REAL_FILES
