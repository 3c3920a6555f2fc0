"""What opencode and DSH share: their own store tells the state, whoever runs the turn, and a server is the way in.

A conversation is driven headless while it is closed, and through the program that has it open otherwise. That is
decided afresh before every delivery, so that it has one writer even when its owner opens or closes it mid-run.
"""

from __future__ import annotations

import asyncio
import time
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace

from adapters.agents.binding import choose_session, require_way_in
from adapters.agents.contract import (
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
from adapters.agents.following import Following
from adapters.agents.handover import Handover
from adapters.agents.joinable import STOPPED
from adapters.agents.listeners import ServerFault
from adapters.agents.loose import Json, decoded, text
from adapters.agents.turns import Turn, Turns
from adapters.text import one_line

# How long a dispatch that was handed to a server counts as queued while the store does not show it yet.
IN_FLIGHT_SECONDS = 30.0
# A change to a file can be announced before it can be read.
SECOND_LOOK_SECONDS = 0.1


@dataclass(frozen=True)
class Look:
    observation: Observation
    """`GONE` where a turn is unfinished and no process is left to finish it."""
    open: bool = False
    """Another program has the conversation."""


class Served(Agent):
    def __init__(self, context: Context, wanted_channel: str) -> None:
        super().__init__(context)
        self._wanted = wanted_channel
        self._may_join = context.join and wanted_channel != "headless"
        self._may_launch = wanted_channel in ("auto", "headless", "custom")
        self._channel = "headless" if wanted_channel == "auto" else wanted_channel
        self._turns = Turns(context)
        self._following = Following(context, self._changed)
        self._handover = Handover(context.memory, IN_FLIGHT_SECONDS)
        self._second_look: asyncio.TimerHandle | None = None

    @abstractmethod
    async def _look(self, dispatch: Dispatch | None) -> Look:
        """The bound conversation now, apart from any turn that cw launched."""

    @abstractmethod
    async def _check_way_in(self, look: Look) -> None:
        """Raises `Unavailable` if no whip could reach the conversation just bound: the owner is still there."""

    @abstractmethod
    async def _while_running(self, turn: Turn, dispatch: Dispatch) -> Observation:
        """The state of a headless turn in progress."""

    @abstractmethod
    async def _session_of(self, turn: Turn, dispatch: Dispatch) -> str | None:
        """The conversation that a headless turn has opened."""

    @abstractmethod
    def _after_exit(self, turn: Turn, recorded: Observation) -> Observation:
        """Corrects the store with what is known of the turn's process."""

    @abstractmethod
    async def _send(self, dispatch: Dispatch) -> Delivery:
        """Takes the best channel to a conversation that was just found to have stopped."""

    @property
    def channel(self) -> str:
        return self._channel

    async def connect(self) -> None:
        require_way_in(self.context, self._wanted, may_launch=self._may_launch)
        if "session" in self.context.memory:
            await self._look(None)
            return
        sessions = [] if self.context.session == "new" else await self.sessions()
        chosen = choose_session(replace(self.context, join=self._may_join), sessions)
        self.session = chosen.id if chosen else None
        try:
            look = await self._look(None)
            if not self.context.reading_only:
                await self._check_way_in(look)
        except Unavailable:
            del self.context.memory["session"]
            raise

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        if dispatch and (turn := await self._launched(dispatch)):
            return await self._observe_launched(turn, dispatch)
        look = await self._look(dispatch)
        observation = look.observation if look.open else self._when_closed(look.observation)
        if dispatch and look.open and not observation.seen and (left := self._handover.in_flight(dispatch)):
            return replace(observation, queued=True, look_again=observation.look_again or left)
        return observation

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        try:
            now = await self.observe(dispatch)
            if now.seen or now.queued:
                return Delivery(Outcome.ACCEPTED)
            if now.state not in STOPPED or now.resumes_itself:
                return Delivery(Outcome.RETRYABLE, now.detail or f"the agent is {now.state}")
            return await self._send(dispatch)
        except Unavailable as fault:
            return Delivery(Outcome.BLOCKED, str(fault))

    async def replace_session(self) -> bool:
        if not self._may_launch or (await self._look(None)).open:
            return False
        self.session = None
        return True

    async def end_turn(self) -> None:
        await self._turns.end()

    async def close(self) -> None:
        self._turns.close()
        self._following.only()
        if self._second_look:
            self._second_look.cancel()

    async def _launched(self, dispatch: Dispatch) -> Turn | None:
        turn = await self._turns.look(dispatch)
        return turn if turn and turn.ended_by != "not-started" else None

    async def _observe_launched(self, turn: Turn, dispatch: Dispatch) -> Observation:
        memory = self.context.memory
        # Once only: looking at this turn again must not undo `replace_session`.
        if memory.get("bound by") != turn.id and (opened := await self._session_of(turn, dispatch)):
            self.session, memory["bound by"] = opened, turn.id
        if memory.get("bound by") == turn.id and not self.session:
            observation = Observation(State.IDLE)
        elif turn.running:
            observation = await self._while_running(turn, dispatch)
        else:
            observation = self._after_exit(turn, (await self._look(dispatch)).observation)
        active_at = max(turn.active_at, observation.active_at or 0)
        return replace(
            observation, seen=True, turn=observation.turn or turn.id, active_at=active_at, output=turn.output
        )

    def _when_closed(self, recorded: Observation) -> Observation:
        if not self._may_launch:
            return replace(recorded, state=State.GONE, detail="the conversation was closed")
        if recorded.seen and recorded.state is State.GONE:
            return died(recorded, "the agent's process ended in the middle of the turn")
        limited = recorded.state is State.LIMITED and (recorded.until or 0) > time.time()
        if recorded.seen or limited or recorded.state is State.UNKNOWN:
            return recorded
        # However its last turn went, that is history, and the conversation can be resumed.
        return replace(recorded, state=State.IDLE, fault=None, until=None, detail="", denied="")

    async def _through_server(self, dispatch: Dispatch, request: Awaitable[bool]) -> Delivery:
        async def send(_: Dispatch) -> Delivery:
            try:
                if await request:
                    return Delivery(Outcome.ACCEPTED)
                return Delivery(Outcome.RETRYABLE, "the question is no longer open")
            except ServerFault as fault:
                return Delivery(Outcome.ACCEPTED) if fault.unanswered else fault.delivery

        return await self._handover.through("server", send, dispatch)

    def _changed(self) -> None:
        self.context.wake()
        if self._second_look:
            self._second_look.cancel()
        self._second_look = asyncio.get_running_loop().call_later(SECOND_LOOK_SECONDS, self.context.wake)


def died(recorded: Observation, how: str) -> Observation:
    return replace(recorded, state=State.ERROR, fault=Fault.FAILED, detail=how)


def for_a_person(output: str, lines_of: Callable[[Json], Iterable[str]]) -> str:
    """A headless turn's JSON events as text. A line that is no event stays as it is."""
    events = ((line, decoded(line)) for line in output.split("\n"))
    shown = (each for line, event in events for each in (lines_of(event) if text(event, "type") else [line]))
    return "\n".join(filter(None, shown))


def how_it_ended(turn: Turn, said: str = "") -> str:
    return ": ".join(filter(None, [turn.how_it_ended(), one_line(said or turn.stderr[-300:], 300)]))
