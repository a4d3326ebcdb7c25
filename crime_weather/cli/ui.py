"""`crime-weather ui`"""

import os
import runpy
import signal
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from crime_weather.cli.home import open_instance
from crime_weather.defs.report.assets import REPORT_LINK
from crime_weather.defs.report.saving import REPORT_FILE, latest_page
from crime_weather.lib.run_settings import RunSettings
from crime_weather.shipped_files import WORKSPACE_YAML

HOST = "127.0.0.1"


def serve(port: int) -> None:
    open_instance().dispose()
    os.environ[REPORT_LINK] = serve_report(RunSettings().settings.work_path / REPORT_FILE)
    options = ["--workspace", str(WORKSPACE_YAML), "--host", HOST, "--port", str(port)]
    sys.argv = ["dagster", "dev", *options]
    # Dagster handles SIGTERM as it finds SIGINT, which a shell's background job ignores.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # In this process, so that Ctrl+C and a service manager's signals reach Dagster itself.
    runpy.run_module("dagster", run_name="__main__")


def serve_report(path: Path) -> str:
    """Returns its address. A browser follows no link from the UI to a local file."""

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
