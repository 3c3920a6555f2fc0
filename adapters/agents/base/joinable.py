"""An agent whose conversation cw drives headless while it is closed, and joins while another program has it open.

cw checks which it is at every look and before every delivery, so that the conversation has one writer even when its
owner opens or closes it in the middle of a run. The two subclasses are `TranscriptAgent` and `ServerAgent`.
"""

from __future__ import annotations

import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from adapters.agents.contract import (
    STOPPED,
    Agent,
    AgentState,
    Context,
    Delivery,
    Dispatch,
    Fault,
    Observation,
    Outcome,
    State,
    Unavailable,
)
from adapters.agents.support.follower import Follower
from adapters.agents.support.handover import Handover, Send
from adapters.agents.turns import Turn, Turns, program_missing

CUT_OFF = "its process ended in the middle of a turn"


@dataclass(frozen=True)
class Look:
    """The bound conversation at one moment, apart from any turn that cw launched."""

    observation: Observation
    open: bool = False
    """Another program has the conversation."""
    channels: Mapping[str, Send] = field(default_factory=dict)
    """The agent's own channels that would work now, best first."""
    last_resorts: Sequence[str] = ()
    """The channels to try only after all others."""
    watched: Sequence[Path] = ()
    """The files and folders whose change should wake the engine."""


class JoinableAgent(Agent):
    in_flight_seconds = 10.0
    """How long a dispatch that was handed over counts as queued while the agent's records do not show it."""

    def __init__(self, context: Context, wanted_channel: str) -> None:
        super().__init__(context)
        self._wanted_channel = wanted_channel
        self._may_join = context.join and wanted_channel != "headless"
        self._may_launch = wanted_channel in ("auto", "headless", "custom")
        self._channel = "headless" if wanted_channel == "auto" else wanted_channel
        self._turns = Turns(context)
        self._follower = Follower(context.watcher, self._changed)
        self._handover = Handover(context.memory, self.in_flight_seconds)

    @abstractmethod
    async def _look(self, dispatch: Dispatch | None) -> Look:
        """Reads the conversation's state, and follows the files and processes that could change it."""

    @abstractmethod
    async def _observe_launched(self, turn: Turn, dispatch: Dispatch) -> Observation:
        """The state of a headless turn, running or over."""

    @abstractmethod
    async def _send(self, dispatch: Dispatch, look: Look) -> Delivery:
        """Sends through the best channel. The conversation has just been found stopped. May raise `Unavailable`."""

    @property
    def channel(self) -> str:
        return self._channel

    @property
    def can_be_confined(self) -> bool:
        return self._wanted_channel in ("auto", "headless")

    def own_state(self) -> AgentState:
        """What its program needs in the sandbox. Called before each start."""
        return AgentState()

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        turn = await self._turns.launched(dispatch)
        if turn is None or dispatch is None:
            return (await self._look_for(dispatch)).observation
        if turn.found_no_program and self._wanted_channel != "custom":
            return program_missing(turn)
        return await self._observe_launched(turn, dispatch)

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        if await self._turns.launched(dispatch):
            return Delivery(Outcome.ACCEPTED)
        try:
            look = await self._look_for(dispatch)
            if look.observation.seen or look.observation.queued:
                return Delivery(Outcome.ACCEPTED)
            if dispatch.is_mention and not look.open:
                await self.require_no_leftover_rights()
            return self._hold_if_not_ready(look) or await self._send(dispatch, look)
        except Unavailable as error:
            return error.delivery

    async def require_no_leftover_rights(self) -> None:
        """Raises `Unavailable` if resuming the conversation would give a mention more than the settings grant."""

    async def replace_session(self) -> bool:
        if not self._may_launch or (await self._look(None)).open:
            return False
        self._switch_to(None)
        return True

    async def end_turn(self) -> None:
        await self._turns.end()

    async def close(self) -> None:
        self._turns.close()
        self._follower.stop()

    def _switch_to(self, session: str | None) -> None:
        self.session = session

    def _changed(self) -> None:
        self.context.wake()

    def _hold_if_not_ready(self, look: Look) -> Delivery | None:
        """The delivery that says why nothing may be sent now, or None if it may."""
        now = look.observation
        if look.open and not self._may_join:
            return Delivery(Outcome.RETRYABLE, "the conversation is open in another program, and cw may not join it")
        if now.state not in STOPPED:
            return Delivery(Outcome.RETRYABLE, now.detail or f"the agent is {now.state}")
        return None

    async def _look_for(self, dispatch: Dispatch | None) -> Look:
        """`_look`, corrected for a closed conversation and for a dispatch that is still on its way."""
        look = await self._look(dispatch)
        now = look.observation if look.open else self._when_closed(look.observation)
        if dispatch and now.queued:
            self._handover.restart_wait(dispatch)
        if dispatch and look.open and not now.seen:
            seconds_left = self._handover.seconds_left(dispatch)
            if seconds_left:
                now = replace(now, queued=True, look_again=now.look_again or seconds_left)
        return replace(look, observation=now)

    def _when_closed(self, recorded: Observation) -> Observation:
        if not self._may_launch:
            return replace(recorded, state=State.GONE, detail="the conversation was closed")
        if recorded.seen and recorded.state in (State.WORKING, State.GONE):
            return died(recorded, CUT_OFF)
        is_still_limited = recorded.state is State.LIMITED and (recorded.until or 0) > time.time()
        if recorded.seen or is_still_limited or recorded.state is State.UNKNOWN:
            return replace(recorded, resumes_itself=False)
        # Its last turn was not this dispatch's, so how that ended no longer matters.
        return replace(recorded, state=State.IDLE, fault=None, until=None, detail="", denied="", resumes_itself=False)


def died(recorded: Observation, how: str) -> Observation:
    return replace(recorded, state=State.ERROR, fault=Fault.FAILED, detail=how)


def as_prompt(dispatch: Dispatch) -> Dispatch:
    """Keeps the text a prompt: the agents take a leading `/` or `!` as a command, and `?` as a shortcut key."""
    if dispatch.text.lstrip().startswith(("/", "!", "?")):
        return replace(dispatch, text=f"{dispatch.tag} {dispatch.text}")
    return dispatch
