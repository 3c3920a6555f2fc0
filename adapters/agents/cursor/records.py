"""What the editor's records say about a conversation's state.

A conversation has a `header` in Cursor's list, its own `data`, and a bubble for each message or tool call.
"""

from __future__ import annotations

import time
from datetime import datetime

from adapters.agents.contract import State
from adapters.agents.support.lenient_json import Json, number, text

# A crash leaves the mark of a running turn behind. After this much silence the mark proves nothing.
ABANDONED_SECONDS = 3600
_PROMPT_TYPE = 1
_HEADER_TIMES = ("createdAt", "lastUpdatedAt", "conversationCheckpointLastUpdatedAt", "checkpointAt", "unfinishedRunAt")


def is_prompt(bubble: Json) -> bool:
    return bubble.get("type") == _PROMPT_TYPE


def state_of(header: Json, data: Json, newest_bubble: Json) -> tuple[State, str]:
    """The state and its detail. `status` alone is not enough: it can say `completed` in the middle of a turn."""
    if header.get("hasBlockingPendingActions"):
        return State.AWAITING_APPROVAL, "Cursor waits for an approval or an answer"
    if _is_marked_as_running(header, data):
        if _is_abandoned(header, newest_bubble):
            return State.UNKNOWN, "Cursor's last turn never ended; was it closed? Send the conversation a message."
        return State.WORKING, ""
    if _has_pending_plan(header, data):
        return State.AWAITING_APPROVAL, "Cursor waits for its plan to be accepted"

    status = data.get("status")
    if status == "aborted":
        return State.INTERRUPTED, "the turn was stopped in Cursor"
    if status not in ("completed", "none"):
        return State.UNKNOWN, f"Cursor's record has the unfamiliar status {status!r:.40}"
    is_tool_running = text(newest_bubble, "toolFormerData", "status") == "loading"
    if is_prompt(newest_bubble) or is_tool_running:
        return State.WORKING, ""
    return State.IDLE, ""


def last_active_at(header: Json, newest_bubble: Json) -> float:
    """0 if the records have no times."""
    header_ms = max(number(header, name) for name in _HEADER_TIMES)
    return max(header_ms / 1000, _created_at(newest_bubble))


def _is_marked_as_running(header: Json, data: Json) -> bool:
    has_unfinished_run = number(header, "unfinishedRunAt") > 0
    return has_unfinished_run or data.get("status") == "generating" or bool(data.get("generatingBubbleIds"))


def _is_abandoned(header: Json, newest_bubble: Json) -> bool:
    active_at = last_active_at(header, newest_bubble)
    return active_at > 0 and time.time() - active_at > ABANDONED_SECONDS


def _has_pending_plan(header: Json, data: Json) -> bool:
    # The flag can outlast its plan, but accepting a plan also leaves plan mode.
    is_in_plan_mode = "plan" in (header.get("unifiedMode"), data.get("unifiedMode"))
    return bool(header.get("hasPendingPlan")) and is_in_plan_mode


def _created_at(bubble: Json) -> float:
    try:
        return datetime.fromisoformat(text(bubble, "createdAt")).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0
