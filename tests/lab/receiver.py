"""A loopback web server that keeps what is posted to it."""

import json

from tests.lab.loopback import Response, WebServer


class Receiver(WebServer):
    """A path with `refuse` in it gets a 500 that quotes the path; one with `hang` gets no answer."""

    def __init__(self):
        super().__init__()
        self.posts = []

    def bodies(self, path):
        return [body for posted_to, body in self.posts if posted_to.startswith(path)]

    def respond(self, request):
        if request.method != "POST":
            return Response(501)
        self.posts.append((request.path, json.loads(request.body)))
        if "hang" in request.path:
            self.closing.wait()
            return None
        if "refuse" in request.path:
            refusal = f"no such hook {request.path}"
            return Response(500, refusal.encode(), reason=refusal)
        return Response(200, {})
