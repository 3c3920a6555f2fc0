"""Driving an adapter in a test, the way the engine does. cw itself never imports this."""

from __future__ import annotations

import asyncio
import contextlib
import time
import uuid
from collections.abc import AsyncIterator, Callable
from dataclasses import replace

from adapters.agents.contract import Agent, Context, Dispatch, Observation, Outcome, State
from adapters.waiting import until_set
from adapters.watch import FileWatcher

# Seconds. Only a test that has failed waits this long.
PATIENCE = 90.0


def whip(text: str = "Go on.") -> Dispatch:
    name = uuid.uuid4().hex[:8]
    return Dispatch(name, f"{text} [cw:{name}]")


class AgentDriver:
    """Looks again only when the adapter wakes it or asks for that, so a missing event fails the test."""

    def __init__(self, agent: Agent, woken: asyncio.Event) -> None:
        self.agent = agent
        self._woken = woken
        self.dispatch: Dispatch | None = None

    async def look(self) -> Observation:
        return await self.agent.observe(self.dispatch)

    async def until(self, reached: State | Callable[[Observation], object]) -> Observation:
        """A state counts once the last dispatch was seen."""
        now = None
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE):
                while True:
                    self._woken.clear()
                    now = await self.look()
                    if self._has_reached(now, reached):
                        return now
                    await until_set(self._woken, now.look_again)
        raise AssertionError(f"Never {reached}.\nAt the last wake: {now}\nNow: {await self.look()}")

    def _has_reached(self, now: Observation, goal: State | Callable[[Observation], object]) -> bool:
        if not isinstance(goal, State):
            return bool(goal(now))
        is_current = now.seen or self.dispatch is None
        return is_current and now.state is goal

    async def send(self, text: str = "Go on.") -> Dispatch:
        return await self.deliver(whip(text))

    async def deliver(self, dispatch: Dispatch) -> Dispatch:
        """A whip that is held is offered again."""
        self.dispatch = dispatch
        deadline = time.monotonic() + PATIENCE
        while (delivery := await self.agent.deliver(dispatch)).outcome is Outcome.RETRYABLE:
            assert time.monotonic() < deadline, f"The whip stayed held: {delivery.reason}"
            await asyncio.sleep(0.2)
        assert delivery.outcome in (Outcome.ACCEPTED, Outcome.COMPLETED), f"The whip was not taken: {delivery}"
        return dispatch

    async def end_of_turn(self) -> Observation:
        return await self.until(lambda now: now.seen and now.state not in (State.WORKING, State.UNKNOWN))

    async def mention(self, text: str = "From a Room.") -> Observation:
        await self.deliver(replace(whip(text), is_mention=True))
        return await self.end_of_turn()

    async def turn(self, text: str = "Go on.") -> Observation:
        await self.send(text)
        return await self.end_of_turn()


@contextlib.asynccontextmanager
async def driven(create: Callable[[Context], Agent], context: Context) -> AsyncIterator[AgentDriver]:
    """Connects the adapter, with a real file watcher, and closes it afterwards."""
    woken = asyncio.Event()
    async with FileWatcher() as watcher:
        agent = create(replace(context, wake=woken.set, watcher=watcher))
        try:
            await agent.connect()
            yield AgentDriver(agent, woken)
        finally:
            await agent.close()
