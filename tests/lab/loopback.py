"""The web server under each of the lab's services."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes

    def to(self, route):
        """`route` is the method and the path's last part, as in "POST messages"."""
        last_part = self.path.partition("?")[0].rpartition("/")[2]
        return route == f"{self.method} {last_part}"


@dataclass
class Response:
    status: int
    body: object = b""
    """Anything but bytes is sent as JSON."""
    headers: dict = field(default_factory=dict)
    reason: str | None = None


class WebServer(ThreadingHTTPServer):
    """Serves on a free loopback port from its creation until it is closed."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port = self.server_port
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.host}"
        self.closing = threading.Event()
        serve_in_thread(self)

    def respond(self, request):
        """A `Response`, or None to drop the connection."""
        raise NotImplementedError

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def __exit__(self, *error):
        self.close()


def serve_in_thread(server):
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        response = self.server.respond(Request(self.command, self.path, dict(self.headers), body))
        if response:
            with contextlib.suppress(ConnectionError):  # a client that was killed is part of the story
                self._send(response)

    do_GET = do_POST = do_PUT = _serve

    def _send(self, response):
        body = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        headers = {name.lower(): value for name, value in response.headers.items()}
        headers.setdefault("content-length", len(body))
        self.send_response(response.status, response.reason)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
