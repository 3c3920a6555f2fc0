"""The store shows a running, a waiting and a dead turn alike. The programs that hold it settle which it is."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence
from dataclasses import replace

from adapters.agents.base.joinable import CUT_OFF
from adapters.agents.contract import Observation, State
from adapters.agents.opencode import terminal
from adapters.agents.opencode.holders import Holder
from adapters.agents.opencode.messages import Phase, Reading
from adapters.channels.tmux import TmuxError

# The longest silence between two steps of a turn, or between a prompt and the server's saying that it is busy.
SETTLE_SECONDS = 10.0
SCREEN_SECONDS = 2.0


async def settled(reading: Reading, holders: Sequence[Holder]) -> Observation:
    """For a conversation in which no server is running a turn."""
    recorded = reading.observation
    since = recorded.active_at or 0
    able = [holder for holder in holders if not holder.program or holder.program.started_at <= since]
    blind = [holder for holder in able if not holder.server]
    if reading.phase is Phase.OVER or (reading.phase is Phase.BETWEEN and not blind):
        return recorded
    if reading.phase is Phase.OPEN and blind:
        shown = await _from_screen(recorded, blind[0])
        if shown or recorded.state is not State.AWAITING_APPROVAL:
            return shown or recorded
    if able and (left := since + SETTLE_SECONDS - time.time()) > 0:
        return replace(recorded, state=State.WORKING, look_again=min(left, SETTLE_SECONDS))
    return recorded if blind else replace(recorded, state=State.GONE, detail=CUT_OFF)


async def _from_screen(recorded: Observation, holder: Holder) -> Observation | None:
    if holder.pane is None or recorded.state is State.AWAITING_INPUT:
        return None
    with contextlib.suppress(TmuxError):
        asking = terminal.asks_permission((await holder.pane.view()).screen)
        return replace(recorded, state=State.AWAITING_APPROVAL if asking else State.WORKING, look_again=SCREEN_SECONDS)
    return None
