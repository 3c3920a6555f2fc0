"""A running, a waiting and a dead turn look alike in the database. The programs that hold it tell them apart."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace

from adapters.agents.base.joinable import CUT_OFF
from adapters.agents.contract import Observation, State
from adapters.agents.opencode import terminal
from adapters.agents.opencode.holders import Holder
from adapters.agents.opencode.messages import Phase, StoredTurn
from adapters.channels.tmux import TmuxError

# The longest silence between two steps of a turn, or between a prompt and the server's report that it is busy.
SETTLE_SECONDS = 10.0
SCREEN_POLL_SECONDS = 2.0


async def infer_state(turn: StoredTurn, holders: Sequence[Holder]) -> Observation:
    """For a conversation in which no server is running a turn."""
    recorded = turn.observation
    if turn.phase is Phase.OVER:
        return recorded

    candidates = _possible_runners(recorded, holders)
    # The servers have said that they do not run the turn. A program without one cannot be asked.
    serverless = [holder for holder in candidates if not holder.server]
    if serverless:
        return await _with_serverless_holder(turn, serverless[0])
    if turn.phase is Phase.BETWEEN_STEPS:
        return recorded
    dead = replace(recorded, state=State.GONE, detail=CUT_OFF)
    if not candidates:
        return dead
    return _while_settling(recorded) or dead


def _possible_runners(recorded: Observation, holders: Sequence[Holder]) -> list[Holder]:
    """A program that started after the turn's last step cannot be running it."""
    active_at = recorded.active_at or 0
    return [holder for holder in holders if holder.program is None or holder.program.started_at <= active_at]


async def _with_serverless_holder(turn: StoredTurn, holder: Holder) -> Observation:
    recorded = turn.observation
    if turn.phase is Phase.UNFINISHED:
        on_screen = await _from_screen(recorded, holder)
        if on_screen:
            return on_screen
        if recorded.state is not State.AWAITING_APPROVAL:
            return recorded
    return _while_settling(recorded) or recorded


def _while_settling(recorded: Observation) -> Observation | None:
    """`WORKING` until the database has been silent for `SETTLE_SECONDS`, and None after that."""
    seconds_left = (recorded.active_at or 0) + SETTLE_SECONDS - time.time()
    if seconds_left <= 0:
        return None
    return replace(recorded, state=State.WORKING, look_again=min(seconds_left, SETTLE_SECONDS))


async def _from_screen(recorded: Observation, holder: Holder) -> Observation | None:
    if holder.pane is None or recorded.state is State.AWAITING_INPUT:
        return None
    try:
        view = await holder.pane.view()
    except TmuxError:
        return None
    state = State.AWAITING_APPROVAL if terminal.asks_permission(view.screen) else State.WORKING
    return replace(recorded, state=state, look_again=SCREEN_POLL_SECONDS)
