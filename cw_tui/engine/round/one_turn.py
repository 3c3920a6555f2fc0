"""A single turn outside any round, such as a review. However it ends, it is not tried again."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

from adapters.agents.contract import Agent, Dispatch, Observation, Outcome, State, Unavailable
from adapters.waiting import until_set

LOOK_SECONDS = 1.0


@dataclass(frozen=True)
class OneTurn:
    agent: Agent
    dispatch: Dispatch
    woken: asyncio.Event
    """What the agent's `Context.wake` sets."""

    async def take(self) -> Observation:
        """Until the agent stops or waits for somebody. Raises `Unavailable` if the dispatch cannot be delivered."""
        outcome = await self._deliver()
        while True:
            self.woken.clear()
            now = await self.agent.observe(self.dispatch)
            has_arrived = now.seen or outcome is Outcome.COMPLETED
            if has_arrived and not await self._goes_on(now):
                return now
            await until_set(self.woken, now.look_again or LOOK_SECONDS)

    async def _deliver(self) -> Outcome:
        delivery = await self.agent.deliver(self.dispatch)
        while delivery.outcome is Outcome.RETRYABLE:
            await asyncio.sleep(LOOK_SECONDS)
            delivery = await self.agent.deliver(self.dispatch)
        if delivery.outcome is Outcome.BLOCKED:
            raise Unavailable(delivery.reason)
        return delivery.outcome

    async def _goes_on(self, now: Observation) -> bool:
        if now.state is State.AWAITING_APPROVAL and self.agent.context.auto_approve:
            return await self.agent.settle_approval(approve=True)
        return now.state in (State.WORKING, State.UNKNOWN)
