"""The assignment that a worker holds, with its rounds and its connection. Each is opened when it is first needed."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from adapters.agents.contract import Agent, Observation
from cw_tui.config.secrets import Secrets
from cw_tui.core.states.activity import ActivityDisplay
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.reserve import OWN_AGENT
from cw_tui.engine.round.rounds import Rounds
from cw_tui.engine.worker.connection import Connector
from cw_tui.engine.worker.dispatcher import Dispatcher, Parts
from cw_tui.engine.worker.failures import HandedOver
from cw_tui.engine.worker.ledger_steps import LedgerSteps
from cw_tui.engine.worker.observer import Observer
from cw_tui.engine.worker.waits import Waits

if TYPE_CHECKING:
    from cw_tui.engine.worker.fallback.outages import Outages


@dataclass(frozen=True)
class Openers:
    open_rounds: Callable[[Assignment, ActivityDisplay], Awaitable[Rounds]]
    connector: Connector
    secrets: Secrets

    @cached_property
    def outages(self) -> Outages:
        from cw_tui.engine.worker.fallback.outages import Outages

        return Outages(self.connector.assignments[0])


class HeldAssignment:
    def __init__(self, waits: Waits, openers: Openers, stagger: float) -> None:
        self.assignment = waits.assignment
        self.waits = waits
        self.steps = LedgerSteps(self.assignment, openers.secrets)
        self.changing_files = asyncio.Lock()
        """Held by a rewind, so that no turn begins meanwhile."""
        self._openers = openers
        self._stagger = stagger
        self._opening = asyncio.Lock()
        self._rounds: Rounds | None = None
        self._dispatcher: Dispatcher | None = None

    async def rounds(self) -> Rounds:
        if self._rounds:
            return self._rounds
        async with self._opening:
            if self._rounds is None:
                self._rounds = await self._openers.open_rounds(self.assignment, self.waits.display)
            return self._rounds

    async def dispatcher(self) -> Dispatcher:
        if self._dispatcher is None:
            self._dispatcher = await self._connect()
        return self._dispatcher

    async def until_free(self) -> Observation:
        dispatcher = await self.dispatcher()
        while True:
            try:
                return await dispatcher.until_free()
            except HandedOver:
                await self.disconnect()
                dispatcher = await self.dispatcher()
                dispatcher.expect()

    async def end_turn(self) -> None:
        if self._dispatcher:
            await self._dispatcher.end_turn()

    async def disconnect(self) -> None:
        dispatcher = self._dispatcher
        self._dispatcher = None
        if dispatcher:
            await dispatcher.close()

    async def release(self) -> None:
        await self.disconnect()
        if self._rounds:
            self._rounds.close()
            self._rounds = None

    async def _connect(self) -> Dispatcher:
        rounds = await self.rounds()
        has_fallback_on_duty = self.assignment.progress.reserve.on_duty != OWN_AGENT
        if self.assignment.settings.fallback or has_fallback_on_duty:
            return await self._connect_with_reserve(rounds)
        agent = await self._openers.connector.connect(self.assignment, rounds.workplace, self.waits)
        return Dispatcher(self._parts(agent, rounds))

    async def _connect_with_reserve(self, rounds: Rounds) -> Dispatcher:
        from cw_tui.engine.worker.fallback.connecting import connect_on_duty
        from cw_tui.engine.worker.fallback.dispatcher import FallbackDispatcher
        from cw_tui.engine.worker.fallback.reserve import Reserve

        openers = self._openers
        reserve = Reserve(self.assignment, self.steps, openers.outages, openers.secrets)
        self.steps.keeps_mentions_waiting = reserve.keeps_mentions_waiting
        agent = await connect_on_duty(reserve, openers.connector, self.steps, rounds.workplace, self.waits)
        return FallbackDispatcher(self._parts(agent, rounds), reserve)

    def _parts(self, agent: Agent, rounds: Rounds) -> Parts:
        if self.assignment.progress.dispatch is None:  # the last one went to another conversation
            self.steps.latest = self.steps.open
        secrets = self._openers.secrets
        observer = Observer(self.assignment, agent, self.steps, secrets, rounds.workplace.cwd, rounds.brief)
        return Parts(agent, self.steps, observer, self.waits, rounds.has_changed_files, self._stagger)
