"""An agent whose conversation cw drives headless while it is closed, and joins while another program has it open.

Which of the two holds is decided afresh at every look and before every delivery, so that the conversation has one
writer even when its owner opens or closes it in the middle of a run. `Transcribed` and `Served` are its two kinds.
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
    Context,
    Delivery,
    Dispatch,
    Fault,
    Observation,
    Outcome,
    State,
    Unavailable,
)
from adapters.agents.support.following import Following
from adapters.agents.support.handover import Handover, Send
from adapters.agents.turns import Turn, Turns, program_missing

CUT_OFF = "its process ended in the middle of a turn"


@dataclass(frozen=True)
class Look:
    """The bound conversation at one moment, apart from any turn that cw launched."""

    observation: Observation
    open: bool = False
    """Another program has the conversation."""
    ways: Mapping[str, Send] = field(default_factory=dict)
    """The agent's own channels that would work now, best first."""
    last_resorts: Sequence[str] = ()
    watched: Sequence[Path] = ()


class Joinable(Agent):
    in_flight_seconds = 10.0
    """How long a dispatch that was handed over counts as queued while the agent's records do not show it."""

    def __init__(self, context: Context, wanted_channel: str) -> None:
        super().__init__(context)
        self._wanted_channel = wanted_channel
        self._may_join = context.join and wanted_channel != "headless"
        self._may_launch = wanted_channel in ("auto", "headless", "custom")
        self._channel = "headless" if wanted_channel == "auto" else wanted_channel
        self._turns = Turns(context)
        self._following = Following(context.watcher, self._changed)
        self._handover = Handover(context.memory, self.in_flight_seconds)

    @abstractmethod
    async def _look(self, dispatch: Dispatch | None) -> Look:
        """Also follows whatever would change the answer."""

    @abstractmethod
    async def _observe_launched(self, turn: Turn, dispatch: Dispatch) -> Observation:
        """The state of a headless turn, running or over."""

    @abstractmethod
    async def _send(self, dispatch: Dispatch, look: Look) -> Delivery:
        """Takes the best channel to a conversation that was just found to have stopped. May raise `Unavailable`."""

    @property
    def channel(self) -> str:
        return self._channel

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        if dispatch and (turn := await self._turns.launched(dispatch)):
            if turn.found_no_program and self._wanted_channel != "custom":
                return program_missing(turn)
            return await self._observe_launched(turn, dispatch)
        return (await self._look_for(dispatch)).observation

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        if await self._turns.launched(dispatch):
            return Delivery(Outcome.ACCEPTED)
        try:
            look = await self._look_for(dispatch)
            if look.observation.seen or look.observation.queued:
                return Delivery(Outcome.ACCEPTED)
            if dispatch.is_mention and not look.open:
                await self.require_no_leftover_rights()
            return self._held(look) or await self._send(dispatch, look)
        except Unavailable as fault:
            return fault.delivery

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
        self._following.only()

    def _switch_to(self, session: str | None) -> None:
        self.session = session

    def _changed(self) -> None:
        self.context.wake()

    def _held(self, look: Look) -> Delivery | None:
        now = look.observation
        if look.open and not self._may_join:
            return Delivery(Outcome.RETRYABLE, "the conversation is open in another program, and cw may not join it")
        return None if now.state in STOPPED else Delivery(Outcome.RETRYABLE, now.detail or f"the agent is {now.state}")

    async def _look_for(self, dispatch: Dispatch | None) -> Look:
        """A look that allows for a closed conversation, and for a dispatch that is on its way."""
        look = await self._look(dispatch)
        now = look.observation if look.open else self._when_closed(look.observation)
        if dispatch and now.queued:
            self._handover.still_queued(dispatch)
        if dispatch and look.open and not now.seen and (left := self._handover.in_flight(dispatch)):
            now = replace(now, queued=True, look_again=now.look_again or left)
        return replace(look, observation=now)

    def _when_closed(self, recorded: Observation) -> Observation:
        if not self._may_launch:
            return replace(recorded, state=State.GONE, detail="the conversation was closed")
        if recorded.seen and recorded.state in (State.WORKING, State.GONE):
            return died(recorded, CUT_OFF)
        limited = recorded.state is State.LIMITED and (recorded.until or 0) > time.time()
        if recorded.seen or limited or recorded.state is State.UNKNOWN:
            return replace(recorded, resumes_itself=False)
        # However its last turn went, that is history, and the conversation can be resumed.
        return replace(recorded, state=State.IDLE, fault=None, until=None, detail="", denied="", resumes_itself=False)


def died(recorded: Observation, how: str) -> Observation:
    return replace(recorded, state=State.ERROR, fault=Fault.FAILED, detail=how)


def as_prompt(dispatch: Dispatch) -> Dispatch:
    """The agents take a first `/` or `!` as a command of their own, and a first `?` as a key."""
    if dispatch.text.lstrip().startswith(("/", "!", "?")):
        return replace(dispatch, text=f"{dispatch.tag} {dispatch.text}")
    return dispatch
