"""A small HTTP server on a thread."""

import json
import math
import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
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


@contextmanager
def slow_link(port, bytes_a_second):
    """Yield a port that leads to `port`, and passes on what is sent to it at this rate."""

    def carry(source, sink, rate):
        with suppress(OSError):
            while data := source.recv(2**14):
                sink.sendall(data)
                time.sleep(len(data) / rate)
            sink.shutdown(socket.SHUT_WR)

    class Link(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as far:
                back = threading.Thread(target=carry, args=[far, self.request, math.inf])
                back.start()
                carry(self.request, far, bytes_a_second)
                back.join()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Link) as server:
        server.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**14)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


class Webhook:
    def __init__(self):
        self.alerts, self.pings, self.status = [], 0, 200

    def __call__(self, request):
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        if request.path == "/sign-in":
            return request.reply(200, b"<html>")
        if self.status == 200 and body:
            self.alerts.append(json.loads(body))
        self.pings += not body
        return request.reply(self.status, headers={"Location": "/sign-in"})

    @property
    def texts(self):
        return [alert["text"] for alert in self.alerts]
