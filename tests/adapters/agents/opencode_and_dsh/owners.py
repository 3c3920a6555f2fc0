"""The owner's side: a real opencode server and a real DSH web service, each on a port of its own."""

import re
import uuid

import httpx
import zstandard

from tests.lab.ports import free_port
from tests.lab.waiting import until

ASK_BEFORE_RM = '{"bash": {"*": "allow", "rm *": "ask"}}'
LEAVE_SANDBOX = {"sandbox_permissions": "danger-full-access", "justification": "It must write elsewhere"}
BAD_KEY = {"status": 401, "body": {"error": {"message": "Invalid API key"}}}
OPENCODE_QUESTION = {
    "tool": "question",
    "args": {
        "questions": [{"question": "Which database?", "header": "Db", "options": [{"label": "A", "description": "a"}]}]
    },
}
DSH_QUESTION = {
    "tool": "ask_user_question",
    "args": {"questions": [{"id": "q1", "question": "Which database?", "options": [{"label": "A"}, {"label": "B"}]}]},
}


def usage_limit(seconds):
    return {"status": 429, "headers": {"retry-after": str(seconds)}, "body": {"error": {"message": "Limit reached"}}}


def open_opencode(box, *arguments):
    """The terminal interface after one prompt, which the model must answer with "Mine."."""
    terminal = box.tmux("env", "opencode", *arguments, size=(140, 35))
    terminal.until("Ask anything")
    terminal.type("Begin")
    terminal.until("Begin")
    terminal.press("Enter")
    terminal.until("Mine.")
    return terminal


class OpencodeServer:
    def __init__(self, box):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.process = box.start("opencode", "serve", "--port", port)
        until(lambda: "listening" in self.process.output(), explain=self.process.output)
        password = box.env.get("OPENCODE_SERVER_PASSWORD")
        self._how = {"params": {"directory": str(box.project)}, "auth": password and ("opencode", password)}
        self.session = self.call("POST", "/session", {})["id"]

    def call(self, method, path, body=None):
        response = httpx.request(method, self.url + path, json=body, timeout=90, **self._how).raise_for_status()
        return response.json() if response.content else None

    def begin(self, text):
        self.call("POST", f"/session/{self.session}/prompt_async", {"parts": [{"type": "text", "text": text}]})

    def messages(self):
        return self.call("GET", f"/session/{self.session}/message")

    def transcript(self):
        return "\n".join(part["text"] for each in self.messages() for part in each["parts"] if part["type"] == "text")


class DshWeb:
    def __init__(self, box):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.process = box.start("dsh", "--profile", "web", "--no-open", "--port", port)
        printed = until(lambda: re.search(r"dsh web: (\S+)\n", self.process.output()), explain=self.process.output)
        self._home = box.home / ".dsh"
        self.token_url = printed[1]
        self._cookies = httpx.get(self.token_url, timeout=90).cookies
        self.session = self.call("create", cwd=str(box.project))["sessionId"]

    def call(self, action, **request):
        payload = {"args": {"request": request}}
        envelope = {"type": "client-request", "rpcId": "1", "method": f"session/{action}", "payload": payload}
        response = httpx.post(f"{self.url}/api/session/{action}", json=envelope, cookies=self._cookies, timeout=90)
        return response.json()["result"]["value"]

    def begin(self, text):
        content = [{"type": "text", "text": text}]
        self.call("prompt", requestId=str(uuid.uuid4()), sessionId=self.session, mode="queue", content=content)

    def transcript(self):
        [log] = self._home.glob(f"sessions/*/{self.session}/*.zstd")
        return zstandard.ZstdDecompressor().stream_reader(log.read_bytes(), read_across_frames=True).read().decode()
