"""A real `cw room host` on loopback, members who talk plain HTTP to it, and a proxy that injects errors."""

import contextlib
import http.client
import json
import re
import sqlite3
from dataclasses import dataclass

from tests.lab.actor import Actor
from tests.lab.loopback import Response, WebServer
from tests.lab.ports import free_port
from tests.lab.waiting import until

INVITE_LINE = r"\AROOM=(rom_\w{10}) TOKEN=(rit_[\w-]{43}) BASE=http://127\.0\.0\.1:(\d+)\n\Z"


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
        self.box = box
        self.data = box.root / "host"
        self.start("--port", free_port())

    def start(self, *flags):
        self.process = self.box.start_cw("room", "host", "--data", self.data, "--name", "release", *flags)
        found = until(lambda: re.match(INVITE_LINE, self.process.output()), explain=self.process.output)
        self.invite = found[0].strip()
        self.room = found[1]
        self.invite_token = found[2]
        self.port = int(found[3])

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
            after = found[-1]["sequence"] if found else 0
            page = self("GET", f"/messages?limit=100&after={after}{query}").json
            found += page["items"]
            if not page["has_more"]:
                return found

    def posts(self):
        return self.log(f"&sender_instance_id={self.id}")

    def said(self):
        return [message["content"] for message in self.posts()]

    def acked(self):
        return self("GET", "/subscription").json["subscription"]["acked_through"]


class Server(WebServer):
    """Answers each request with `rule(request)`: (status, body[, headers]), or None to drop the connection."""

    def __init__(self, rule):
        super().__init__()
        self.rule = rule
        self.requests = []
        self.base = self.url

    def respond(self, request):
        self.requests.append(request)
        answer = self.rule(request)
        return Response(*answer) if answer else None

    def handle_error(self, request, client_address):
        """A host that was killed is part of the story."""


class Proxy(Server):
    def __init__(self, room_host):
        super().__init__(self.forward)
        self.room_host = room_host

    def forward(self, request):
        path = request.path.removeprefix("/api/v1")
        answer = call(self.room_host.port, request.method, path, None, request.body or None, request.headers)
        return answer.status, answer.json

    def at(self, route, *rules):
        """The next requests to that route each meet one of these rules, and the later ones pass."""
        waiting = list(rules)
        otherwise = self.rule

        def rule(request):
            if waiting and request.to(route):
                return waiting.pop(0)(request)
            return otherwise(request)

        self.rule = rule

    def lose_answer(self, request):
        self.forward(request)

    def seen(self, route):
        return [request for request in self.requests if request.to(route)]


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
    return box.json_lines(name)


def contents(wake):
    return [message["content"] for message in wake["messages"]]
