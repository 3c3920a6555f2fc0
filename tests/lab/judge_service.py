"""A chat-completions service on loopback that gives prepared replies, good or bad."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()


def says(text, finish="stop", **usage):
    choice = {"message": {"content": text}, "finish_reason": finish}
    return 200, {}, json.dumps({"choices": [choice], "usage": usage or None})


def verdict(status, reason="It is so.", usage=None, **fields):
    return says(json.dumps({"status": status, "reason": reason, **fields}), **(usage or {}))


class Service(ThreadingHTTPServer):
    """The last reply is repeated."""

    daemon_threads = True

    def __init__(self, replies):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies, self.requests, self.closing = list(replies), [], threading.Event()
        self.table = {"base_url": f"http://127.0.0.1:{self.server_port}/v1", "model": "first"}
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    def case(self, number=0):
        return json.loads(self.requests[number]["messages"][1]["content"])

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request | {"path": self.path, "headers": {**self.headers}})
        replies = self.server.replies
        if (reply := replies.pop(0) if len(replies) > 1 else replies[0]) is HANG:
            self.server.closing.wait()
            return
        status, headers, body = reply
        self.send_response(status)
        for name, value in {"content-length": len(body.encode()), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass
