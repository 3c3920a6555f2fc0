"""The assignment that a worker holds, with its rounds and its connection. Each is opened when it is first needed."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from cw_tui.config.secrets import Secrets
from cw_tui.core.states.activity import ActivityDisplay
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.round.rounds import Rounds
from cw_tui.engine.worker.connection import Connector
from cw_tui.engine.worker.dispatcher import Dispatcher
from cw_tui.engine.worker.ledger_steps import LedgerSteps
from cw_tui.engine.worker.observer import Observer
from cw_tui.engine.worker.waits import Waits


@dataclass(frozen=True)
class Openers:
    open_rounds: Callable[[Assignment, ActivityDisplay], Awaitable[Rounds]]
    connector: Connector
    secrets: Secrets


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
        agent = await self._openers.connector.connect(self.assignment, rounds.workplace, self.waits)
        if self.assignment.progress.dispatch is None:  # the last one went to another conversation
            self.steps.latest = self.steps.open
        secrets = self._openers.secrets
        observer = Observer(self.assignment, agent, self.steps, secrets, rounds.workplace.cwd, rounds.brief)
        return Dispatcher(agent, self.steps, observer, self.waits, self._stagger)
