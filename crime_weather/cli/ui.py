"""`crime-weather ui`"""

import os
import signal
import socket
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import yaml

from crime_weather.cli.home import bound_history, open_instance
from crime_weather.cli.processes import Processes
from crime_weather.cli.upkeep import end_dead_runs
from crime_weather.defs.report.assets import REPORT_LINK
from crime_weather.defs.report.saving import REPORT_FILE, latest_page
from crime_weather.lib.errors import DataError
from crime_weather.lib.run_settings import RunSettings
from crime_weather.shipped_files import WORKSPACE_YAML

HOST = "127.0.0.1"
UPKEEP_SECONDS = 10


def serve(port: int) -> None:
    """Run Dagster's webserver and daemon on one code server, until Ctrl+C or SIGTERM."""
    _free_port(port)
    # A shell's background job ignores SIGINT. A Windows service wrapper may send SIGBREAK.
    for name in {"SIGINT", "SIGTERM", "SIGBREAK"} & signal.Signals.__members__.keys():
        signal.signal(signal.Signals[name], signal.default_int_handler)
    os.environ[REPORT_LINK] = serve_report(RunSettings().settings.work_path / REPORT_FILE)
    with (
        suppress(KeyboardInterrupt),
        open_instance() as instance,
        TemporaryDirectory() as folder,
        Processes() as processes,
    ):
        workspace = Path(folder, "workspace.yaml")
        locations = yaml.safe_load(WORKSPACE_YAML.read_text("utf-8"))["load_from"]
        servers = [_serve_code(processes, **entry["python_module"]) for entry in locations]
        workspace.write_text(yaml.safe_dump({"load_from": servers}), "utf-8")
        shared = ["--workspace", str(workspace)]
        address = ["--host", HOST, "--port", str(port)]
        processes.start("Dagster's webserver", "dagster_webserver", *shared, *address)
        processes.start("Dagster's daemon", "dagster._daemon", "run", *shared)
        while True:
            end_dead_runs(instance)
            bound_history(instance)
            processes.watch(UPKEEP_SECONDS)


def _serve_code(processes: Processes, module_name: str, location_name: str) -> dict[str, Any]:
    """Start a code server, and return its entry for a workspace.

    Without it the webserver and the daemon would each start one, the daemon anew every minute.
    """
    port = _free_port(0)
    options = {"module-name": module_name, "location-name": location_name, "host": HOST}
    options |= {"port": str(port), "log-level": "warning"}
    flags = (f"--{name}={value}" for name, value in options.items())
    processes.start("Dagster's code server", "dagster", "code-server", "start", *flags)
    while True:
        with suppress(OSError), socket.create_connection((HOST, port), timeout=1):
            return {"grpc_server": {"host": HOST, "port": port, "location_name": location_name}}
        processes.watch(0.1)


def _free_port(port: int) -> int:
    """Return the port if it is free, or any free one for 0."""
    try:
        with socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    except (OSError, OverflowError):
        raise DataError(
            f"Port {port} is in use or not allowed. Stop the other UI, or choose one with --port."
        ) from None


def serve_report(path: Path) -> str:
    """Return the address at which the report is served, since the UI cannot link to a file."""

    class OnlyTheReport(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path != f"/{path.name}" or not (page := latest_page(path.parent)):
                return self.send_error(404, "No report. Materialize crime_weather_report")
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(page.read_bytes())
            return None

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer((HOST, 0), OnlyTheReport)
    Thread(target=server.serve_forever, daemon=True).start()
    return f"http://{HOST}:{server.server_port}/{path.name}"
