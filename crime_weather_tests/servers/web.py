"""A small HTTP server on a thread."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(respond):
    """Yields its address. `respond` takes the request handler and answers through it."""

    class Handler(BaseHTTPRequestHandler):
        do_GET = do_POST = lambda self: respond(self)  # noqa: N815

        def reply(self, status, body=b"", headers=None):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **(headers or {})}.items():
                if value is not None:
                    self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Webhook:
    def __init__(self):
        self.alerts, self.pings, self.status = [], 0, 200

    def __call__(self, request):
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        if self.status == 200 and body:
            self.alerts.append(json.loads(body))
        self.pings += not body
        request.reply(self.status)

    @property
    def texts(self):
        return [alert["text"] for alert in self.alerts]
