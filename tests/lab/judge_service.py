"""A chat-completions service on loopback that gives prepared replies, good or bad."""

import json

from tests.lab.loopback import Response, WebServer

HANG = object()


def says(text, finish="stop", **usage):
    choice = {"message": {"content": text}, "finish_reason": finish}
    return 200, {}, json.dumps({"choices": [choice], "usage": usage or None})


def verdict(status, reason="It is so.", usage=None, **fields):
    return says(json.dumps({"status": status, "reason": reason, **fields}), **(usage or {}))


class Service(WebServer):
    """A reply is (status, headers, body), or `HANG`. The last one is repeated."""

    def __init__(self, replies):
        super().__init__()
        self.replies = list(replies)
        self.requests = []
        self.table = {"base_url": f"{self.url}/v1", "model": "first"}

    def case(self, number=0):
        return json.loads(self.requests[number]["messages"][1]["content"])

    def respond(self, request):
        if request.method != "POST":
            return Response(501)
        self.requests.append(json.loads(request.body) | {"path": request.path, "headers": request.headers})
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        if reply is HANG:
            self.closing.wait()
            return None
        status, headers, body = reply
        return Response(status, body.encode(), headers)
