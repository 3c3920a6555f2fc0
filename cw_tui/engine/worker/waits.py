"""What makes a whip wait: a pause, a time window, or the rest after a refused attempt."""

from __future__ import annotations

import time
from datetime import datetime

from cw_tui.core.guards import next_opening
from cw_tui.core.stops import Stop
from cw_tui.engine.worker.post import Ended, Post

# These waits end at a time of day, and the loop's own clock neither jumps nor runs while the machine sleeps.
CLOCK_CHECK_SECONDS = 20


def pause_holds(post: Post) -> bool:
    if post.was_paused != post.paused:  # the watch has not told of it yet
        post.shared.pause_changed()
    if not post.paused:
        return False
    if post.shared.request.exit_on_pause:
        raise Ended(Stop.STOPPED, "The run was paused, under --exit-on-pause.", "Lift the pause with `cw resume`.")
    post.enter("paused", "No whip is sent until `cw resume`.", counts=False)
    return True


def window_wait(post: Post) -> float | None:
    """How long to rest before asking again; None inside the window."""
    window = post.settings.guard.quiet_hours or post.settings.guard.work_window
    if not window or not (opening := next_opening(datetime.fromtimestamp(time.time()), window.start, window.to)):
        return None
    detail = f"Outside the time window, which opens at {window.start}."
    post.enter("waiting", detail, until=opening.timestamp(), counts=False)
    return seconds_until(opening.timestamp())


def seconds_until(moment: float) -> float:
    return min(max(moment - time.time(), 0.01), CLOCK_CHECK_SECONDS)
