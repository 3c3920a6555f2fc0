"""The real ntfy server on loopback, and the owner's phone."""

import json
import secrets
import socket

import httpx

from tests.lab.ports import free_port
from tests.lab.waiting import until

TOKEN = "tk_" + "a1b2c3d4e5" * 2 + "f6g7h8i9j"
# The hash of a password that no test uses.
_USER = "owner:$2a$10$" + "a" * 53 + ":user"


class Ntfy:
    """With `needs_token`, only `TOKEN` may use it. Its messages survive `stop` and `start`."""

    def __init__(self, box, *, needs_token=False):
        self._box = box
        self.port = free_port()
        self.host = f"127.0.0.1:{self.port}"
        self.needs_token = needs_token
        self._settings = box.root / f"ntfy-{self.port}.yml"
        settings = {
            "listen-http": self.host,
            "base-url": f"http://{self.host}",
            "cache-file": str(self._settings.with_suffix(".cache")),
            "attachment-cache-dir": str(self._settings.with_suffix(".files")),
            "visitor-request-limit-exempt-hosts": "127.0.0.1",
        }
        if needs_token:
            settings |= {
                "auth-file": str(self._settings.with_suffix(".users")),
                "auth-default-access": "deny-all",
                "auth-users": [_USER],
                "auth-access": ["owner:*:rw"],
                "auth-tokens": [f"owner:{TOKEN}"],
            }
        self._settings.write_text(json.dumps(settings))
        self.start()

    def start(self):
        self._process = self._box.start("ntfy", "serve", "--config", self._settings)
        until(self._is_listening, explain=self._process.output)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _is_listening(self):
        assert self._process.poll() is None, self._process.output()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Phone:
    """It is subscribed to one topic, whose address it puts into `$CW_NTFY`."""

    def __init__(self, box, server=None, topic=None):
        self.server = server or Ntfy(box)
        self.topic = topic or secrets.token_hex(12)
        self.url = f"http://{self.server.host}/{self.topic}"
        self._http = box.cleanup.enter_context(httpx.Client(verify=False, trust_env=False))
        self._login = {"Authorization": f"Bearer {TOKEN}"} if self.server.needs_token else {}
        box.env["CW_NTFY"] = self.url.replace("//", f"//:{TOKEN}@") if self.server.needs_token else self.url

    def notices(self, title=""):
        lines = self._http.get(f"{self.url}/json?poll=1", headers=self._login).raise_for_status().content.splitlines()
        return [each for each in map(json.loads, lines) if "title" in each and title in each["title"]]

    def notice(self, title, number=1):
        """Waits for it."""
        until(lambda: len(self.notices(title)) >= number, explain=self.notices)
        return self.notices(title)[number - 1]

    def send(self, text, **headers):
        self._http.post(self.url, content=text, headers=self._login | headers).raise_for_status()

    def say(self, text):
        """Returns cw's response."""
        return self._response_to(lambda: self.send(text))

    def tap(self, notice, label):
        """As the app does: with nothing but what the button holds. Returns cw's response."""
        [button] = [action for action in notice["actions"] if action["label"] == label]
        request = self._http.build_request(
            button["method"], button["url"], headers=button.get("headers"), content=button["body"]
        )
        return self._response_to(lambda: self._http.send(request).raise_for_status())

    def responses(self):
        titles = (" has your reply", " has done nothing", " has failed", " status")
        return [notice["message"] for notice in self.notices() if notice["title"].endswith(titles)]

    def _response_to(self, act):
        earlier = len(self.responses())
        act()
        return until(lambda: self.responses()[earlier:], explain=self.notices)[0]


def labels(notice):
    return [action["label"] for action in notice.get("actions", [])]
