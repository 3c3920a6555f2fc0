"""A real `cw room host` on loopback, members who talk plain HTTP to it, and a proxy that makes faults."""

import contextlib
import http.client
import json
import re
import sqlite3
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.lab.actor import Actor
from tests.lab.ports import free_port
from tests.lab.waiting import until


@dataclass
class Answer:
    status: int
    json: object
    headers: dict

    @property
    def code(self):
        return self.json["error"]["code"]


def call(port, method, path, token=None, body=None, headers=None):
    """Not cw's client, so that neither end is tested only against the other."""
    sent = {"Authorization": f"Bearer {token}"} if token else {}
    if body is not None:
        sent["Content-Type"] = "application/json"
        body = body if isinstance(body, bytes) else json.dumps(body, ensure_ascii=False).encode()
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        connection.request(method, f"/api/v1{path}", body, sent | (headers or {}))
        response = connection.getresponse()
        return Answer(response.status, json.loads(response.read()), dict(response.headers))


class Host:
    def __init__(self, box):
        self.box, self.data = box, box.root / "host"
        self.start("--port", free_port())

    def start(self, *flags):
        self.process = self.box.start_cw("room", "host", "--data", self.data, "--name", "release", *flags)
        line = r"\AROOM=(rom_\w{10}) TOKEN=(rit_[\w-]{43}) BASE=http://127\.0\.0\.1:(\d+)\n\Z"
        found = until(lambda: re.match(line, self.process.output()), explain=self.process.output)
        self.invite, self.room, self.invite_token, self.port = found[0].strip(), found[1], found[2], int(found[3])

    def kill(self):
        self.process.kill()
        self.process.wait()

    def admin(self, *flags):
        return self.box.cw("room", "host", "--data", self.data, *flags, expect=0).stdout.strip()

    def guest(self, name):
        joined = call(self.port, "POST", f"/rooms/{self.room}/join", self.invite_token, {"name": name}).json
        return Member(self, joined["membership"]["member_id"], joined["member_token"])

    def join_with_cw(self, name="builder", port=None):
        """Returns the new seat as a member, to look at its marks."""
        invite = self.invite.replace(f":{self.port}", f":{port or self.port}")
        joined = json.loads(self.box.cw("room", "join", "--name", name, "--json", stdin=invite, expect=0).stdout)
        (saved,) = self.box.root.glob(f"state/projects/*/seats/{joined['member_id']}.json")
        return Member(self, joined["member_id"], json.loads(saved.read_text())["token"])


@dataclass
class Member:
    host: Host
    id: str
    token: str

    def __call__(self, method, path, body=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return call(self.host.port, method, f"/rooms/{self.host.room}{path}", self.token, body, headers)

    def say(self, content):
        return self("POST", "/messages", {"content": content}).json["message"]

    def log(self, query=""):
        found = []
        while True:
            page = self("GET", f"/messages?limit=100&after={found[-1]['sequence'] if found else 0}{query}").json
            found += page["items"]
            if not page["has_more"]:
                return found

    def posts(self):
        return self.log(f"&sender_instance_id={self.id}")

    def said(self):
        return [message["content"] for message in self.posts()]

    def acked(self):
        return self("GET", "/subscription").json["subscription"]["acked_through"]


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes

    def to(self, route):
        """`route` is as in "POST messages"."""
        return route == f"{self.method} {self.path.partition('?')[0].rpartition('/')[2]}"


class Server(ThreadingHTTPServer):
    """Answers each request with `rule(request)`: (status, body[, headers]), or None to drop the connection."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, rule):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.rule, self.requests, self.port = rule, [], self.server_address[1]
        self.base = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    def handle_error(self, request, client_address):
        """A client that was killed is part of the story."""

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class Proxy(Server):
    def __init__(self, host):
        super().__init__(self.forward)
        self.host = host

    def forward(self, request):
        path = request.path.removeprefix("/api/v1")
        answer = call(self.host.port, request.method, path, None, request.body or None, request.headers)
        return answer.status, answer.json

    def at(self, route, *rules):
        """The next requests to that route each meet one of these rules, and the later ones pass."""
        waiting, otherwise = list(rules), self.rule
        self.rule = lambda request: waiting.pop(0)(request) if waiting and request.to(route) else otherwise(request)

    def lose_answer(self, request):
        self.forward(request)

    def seen(self, route):
        return [request for request in self.requests if request.to(route)]


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(request := Request(self.command, self.path, dict(self.headers), body))
        if answer := self.server.rule(request):
            status, content, *headers = answer
            content = content if isinstance(content, bytes) else json.dumps(content).encode()
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **dict(*headers)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = do_PUT = _serve

    def log_message(self, *arguments):
        pass


def listen(box, *arguments, **options):
    """Starts `cw room ...`, and waits until it listens."""
    process = box.start_cw("room", *arguments, **options)
    until(lambda: "Listening to" in process.output() or process.poll() is not None, explain=process.output)
    assert "Listening to" in process.output(), process.output()
    return process


def serve(box, *flags, **options):
    return listen(box, "serve", "--headless", *flags, **options)


def answering(box, alice, turns=(), otherwise="echo answer $turn", **room):
    """A project with no plan, whose agent Alice may set to work."""
    actor = Actor(box, turns, otherwise)
    box.settings(agent=actor.table, room={"allow": [alice.id], **room})
    return actor


def seat_status(box, name="builder"):
    return json.loads(box.cw("room", "status", "--json", "--seat", name, expect=0).stdout)["seats"][0]


def open_store(box):
    (path,) = box.root.glob("state/projects/*/store.sqlite")
    return contextlib.closing(sqlite3.connect(path, timeout=60, isolation_level=None))


def wakes(box, name="wakes"):
    """What `cat >> wakes` was given."""
    return [json.loads(line) for line in box.read(name).split("\n")[:-1]]


def contents(wake):
    return [message["content"] for message in wake["messages"]]
