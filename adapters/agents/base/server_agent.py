"""A joinable agent, like opencode and DSH, whose own store has the state of every turn and whose server takes whips."""

from __future__ import annotations

import asyncio
from abc import abstractmethod
from collections.abc import Awaitable
from dataclasses import replace

from adapters.agents.base.joinable import JoinableAgent, Look
from adapters.agents.contract import (
    Delivery,
    Dispatch,
    Observation,
    Outcome,
    State,
    Unavailable,
)
from adapters.agents.support.binding import choose_session, require_join_or_launch
from adapters.agents.support.listeners import AgentServerError
from adapters.agents.turns import Turn

# A change to a file can be announced before it can be read.
SECOND_LOOK_SECONDS = 0.1


class ServerAgent(JoinableAgent):
    in_flight_seconds = 30.0
    _second_look: asyncio.TimerHandle | None = None

    @abstractmethod
    async def _require_reachable(self, look: Look) -> None:
        """Raises `Unavailable` if no whip could reach the conversation. At the start, the owner is there to fix it."""

    @abstractmethod
    async def _while_running(self, turn: Turn, dispatch: Dispatch) -> Observation:
        """The state of a headless turn in progress."""

    @abstractmethod
    async def _session_of(self, turn: Turn, dispatch: Dispatch) -> str | None:
        """The conversation that a headless turn has opened."""

    @abstractmethod
    def _after_exit(self, turn: Turn, recorded: Observation) -> Observation:
        """Corrects the store with what is known of the turn's process."""

    async def connect(self) -> None:
        require_join_or_launch(self.context, self._wanted_channel, may_launch=self._may_launch)
        if "session" in self.context.memory:
            await self._look(None)
            return
        sessions = [] if self.context.session == "new" else await self.sessions()
        chosen = choose_session(replace(self.context, join=self._may_join), sessions)
        self.session = chosen.id if chosen else None
        try:
            look = await self._look(None)
            if not self.context.reading_only:
                await self._require_reachable(look)
        except Unavailable:
            del self.context.memory["session"]
            raise

    async def close(self) -> None:
        await super().close()
        if self._second_look:
            self._second_look.cancel()

    def _hold_if_not_ready(self, look: Look) -> Delivery | None:
        if look.observation.resumes_itself:  # its turn is still under way
            return Delivery(Outcome.RETRYABLE, look.observation.detail or "the agent waits to try again")
        return super()._hold_if_not_ready(look)

    async def _observe_launched(self, turn: Turn, dispatch: Dispatch) -> Observation:
        await self._bind_opened_session(turn, dispatch)
        was_replaced = self.context.memory.get("bound by") == turn.id and not self.session
        if was_replaced:
            observation = Observation(State.IDLE)
        elif turn.running:
            observation = await self._while_running(turn, dispatch)
        else:
            look = await self._look(dispatch)
            observation = self._after_exit(turn, look.observation)
        return turn.showing(observation)

    async def _bind_opened_session(self, turn: Turn, dispatch: Dispatch) -> None:
        """Once for each turn, so that looking at it again does not undo `replace_session`."""
        if self.context.memory.get("bound by") == turn.id:
            return
        opened = await self._session_of(turn, dispatch)
        if opened:
            self.session = opened
            self.context.memory["bound by"] = turn.id

    async def _through_server(self, dispatch: Dispatch, request: Awaitable[bool]) -> Delivery:
        async def send(_: Dispatch) -> Delivery:
            try:
                if await request:
                    return Delivery(Outcome.ACCEPTED)
                return Delivery(Outcome.RETRYABLE, "the question is no longer open")
            except AgentServerError as error:
                if error.unanswered:  # it may have arrived, and the store will show whether it did
                    return Delivery(Outcome.ACCEPTED)
                return error.delivery

        return await self._handover.through("server", send, dispatch)

    def _changed(self) -> None:
        self.context.wake()
        if self._second_look:
            self._second_look.cancel()
        self._second_look = asyncio.get_running_loop().call_later(SECOND_LOOK_SECONDS, self.context.wake)
