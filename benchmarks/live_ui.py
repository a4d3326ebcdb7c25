"""A running `crime-weather ui`, driven through the API that its pages use."""

import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import requests

from benchmarks.commands import Command
from benchmarks.contenders import WAREHOUSE
from benchmarks.measuring import Failed, Measurement, watching
from crime_weather_tests.servers import free_port, wait_until

_LOCATION = '"crime_weather"'
_REPOSITORY = f'repositoryLocationName: {_LOCATION}, repositoryName: "__repository__"'


@dataclass(frozen=True)
class LiveUI:
    """Its memory is that of the web server, the daemon and the code servers too."""

    folder: Path
    port: int
    pid: int

    def launch_run(self, _: Path) -> Measurement:
        shutil.rmtree(self.folder / "data/output/staging", ignore_errors=True)
        (self.folder / WAREHOUSE).unlink(missing_ok=True)
        job = f'executionParams: {{selector: {{{_REPOSITORY}, jobName: "crime_weather_job"}}}}'
        with watching(self.pid) as measurement:
            run = self._ask(
                f"mutation {{launchRun({job}) {{... on LaunchRunSuccess {{run {{id}}}}}}}}"
            )
            status = f'{{runOrError(runId: "{run["run"]["id"]}") {{... on Run {{status}}}}}}'
            while (outcome := self._ask(status)["status"]) not in ("SUCCESS", "FAILURE"):
                time.sleep(0.25)
        if outcome != "SUCCESS":
            raise Failed("the run failed")
        return measurement

    def reload_code(self, _: Path) -> Measurement:
        with watching(self.pid) as measurement:
            reload = f"reloadRepositoryLocation(repositoryLocationName: {_LOCATION})"
            self._ask(f"mutation {{{reload} {{... on WorkspaceLocationEntry {{name}}}}}}")
        return measurement

    def tick_sensor(self, _: Path) -> Measurement:
        sensor = f'selectorData: {{{_REPOSITORY}, sensorName: "crime_weather_on_change"}}'
        result = "... on DryRunInstigationTick {evaluationResult {skipReason}}"
        with watching(self.pid) as measurement:
            tick = self._ask(f"mutation {{sensorDryRun({sensor}, cursor: null) {{{result}}}}}")
        if not tick["evaluationResult"]["skipReason"]:
            raise Failed("the sensor did not finish")
        return measurement

    def is_up(self) -> bool:
        """The web server answers before the code is loaded."""
        with suppress(requests.ConnectionError, Failed):
            return bool(self.tick_sensor(self.folder))
        return False

    def _ask(self, query: str) -> Any:
        reply = requests.post(f"http://127.0.0.1:{self.port}/graphql", json={"query": query}).json()
        if not (answer := next(iter((reply.get("data") or {}).values()), None)):
            raise Failed(f"the UI answered {reply}")
        return answer


@contextmanager
def live_ui(folder: Path, settings: Mapping[str, str]) -> Iterator[LiveUI]:
    port = free_port()
    # The sensor must not start runs of its own.
    command = Command(
        ["crime-weather", "ui", f"--port={port}"], {**settings, "CW_QUIET_SECONDS": "1e9"}
    )
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command.line, cwd=folder, env=command.environment, **quiet) as process:
        try:
            ui = LiveUI(folder, port, process.pid)
            wait_until(ui.is_up)
            yield ui
        finally:
            process.terminate()
