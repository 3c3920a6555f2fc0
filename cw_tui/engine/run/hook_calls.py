"""Passing hooks' and MCP tools' calls to their agents, and letting go of callers for whom no whip is coming."""

from __future__ import annotations

import time

from adapters.agents.contract import Call
from cw_tui.engine.run.shared import Shared
from cw_tui.engine.worker.post import Post
from cw_tui.store import calls, ledger

CLAIM_SECONDS = 3.0


class Switchboard:
    def __init__(self, shared: Shared, posts: list[Post]) -> None:
        self._shared, self._posts = shared, {post.name: post for post in posts}
        self._newest = calls.newest_id(shared.store)
        self._first_seen: dict[int, float] = {}

    def attend(self) -> float | None:
        """Returns when to attend again, if that is needed before anything else happens."""
        store, now = self._shared.store, time.monotonic()
        if (newest := calls.newest_id(store)) != self._newest:
            self._newest = newest
            for each in self._posts.values():
                each.wake()
        unclaimed = {}
        for call, agent in calls.unanswered(store):
            if post := self._posts.get(agent or self._bound_to(call) or ""):
                calls.claim(store, call.id, post.name)
                expired = _has_no_whip_coming(post)
            else:
                unclaimed[call.id] = self._first_seen.get(call.id, now)
                expired = now - unclaimed[call.id] > CLAIM_SECONDS and not any(map(_may_yet_bind, self._posts.values()))
            if expired or not call.waiting:
                calls.close(store, call.id, None)
        self._first_seen = unclaimed
        return CLAIM_SECONDS / 2 if unclaimed else None

    def release_all(self) -> None:
        for call, _ in calls.unanswered(self._shared.store):
            calls.close(self._shared.store, call.id, None)

    def _bound_to(self, call: Call) -> str | None:
        return next((name for name, bound in self._shared.sessions.items() if bound and bound == call.session), None)


def _has_no_whip_coming(post: Post) -> bool:
    if post.supervised:
        return post.paused or (post.is_parked and post.card["state"] != "awaiting-decision")
    store = post.shared.store
    unsent = [entry for entry in ledger.in_flight(store, post.name) if entry["status"] == "pending"]
    return post.paused or not (unsent or any(entry["kind"] == "mention" for entry in ledger.queued(store, post.name)))


def _may_yet_bind(post: Post) -> bool:
    return post.supervised and not post.card["session"] and post.card["state"] in ("starting", "verifying")
