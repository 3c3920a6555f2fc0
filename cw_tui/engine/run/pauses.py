"""Following the pause files."""

from __future__ import annotations

import contextlib

from cw_tui.engine.run.shared import Shared
from cw_tui.engine.worker.post import Post


def notice_pauses(shared: Shared, posts: list[Post]) -> None:
    """Records each pause and resume since the last call, and wakes the agents that it concerns."""
    lifted = [post for post in posts if post.was_paused and not post.paused]
    was_deleted = shared.copies.active and shared.copies.take_deletion()
    # An agent's `git clean` must not lift the owner's pause.
    if was_deleted and any(post.card["state"] in ("working", "verifying") for post in posts):
        for file in {shared.files.pause} if len(lifted) == len(posts) else {post.files.pause for post in lifted}:
            with contextlib.suppress(OSError):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.touch()
    if changed := [post for post in posts if post.paused != post.was_paused]:
        with shared.store.transaction(durable=False):
            for post in changed:
                post.was_paused = not post.was_paused
                post.note("guard", "Paused." if post.was_paused else "Resumed.", paused=post.was_paused)
                post.wake()
        shared.changed.set()
