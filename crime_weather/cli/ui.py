"""`crime-weather ui`"""

import runpy
import sys

from crime_weather.cli.home import open_instance
from crime_weather.shipped_files import WORKSPACE_YAML


def serve(port: int) -> None:
    open_instance().dispose()
    options = ["--workspace", str(WORKSPACE_YAML), "--host", "127.0.0.1", "--port", str(port)]
    sys.argv = ["dagster", "dev", *options]
    # In this process, so that Ctrl+C and a service manager's signals reach Dagster itself.
    runpy.run_module("dagster", run_name="__main__")
