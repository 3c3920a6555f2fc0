"""Handing a wake to an agent: a dispatch in the project's ledger, which the engine delivers."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace

from adapters.room.faults import Blocked
from adapters.watch import FileWatcher
from cw_tui.rooms.listener import Failed, Handler, Options
from cw_tui.rooms.outbox import NO_ANSWER_NOTICE, SET_ASIDE_NOTICE, postable
from cw_tui.rooms.prompt import prompt_for
from cw_tui.rooms.seats import WITHDRAWN, withdraw
from cw_tui.rooms.wakes import Wake, Wakes
from cw_tui.store import ledger
from cw_tui.store.ledger import INTERRUPTED, NEEDS_HUMAN, STOPPED
from cw_tui.store.locks import engine_lock

# An engine that dies rings no bell.
ENGINE_CHECK_SECONDS = 1.0


class ToAgent(Handler):
    """The caller holds a serving lock, which keeps the engine from leaving."""

    mode = "serve"
    failure_notice = SET_ASIDE_NOTICE

    def __init__(
        self,
        wakes: Wakes,
        agent: str,
        options: Options,
        instruction: str | None,
        start_engine: Callable[[], Awaitable[None]],
    ) -> None:
        self._wakes, self._store, self._agent, self._instruction = wakes, wakes.store, agent, instruction
        self._rules, self._timeout = options.rules, options.settings.turn_timeout
        self._per_hour = options.settings.turns_per_hour
        self.capacity = min(options.settings.max_backlog, self._per_hour)
        self._start_engine = start_engine
        self._secrets = options.secrets
        self._began = time.time()
        self._followers: list[asyncio.Event] = []
        """Oldest first, so that answers which are ready together are posted in order."""
        self._awaited = asyncio.Event()

    def budget_for(self, wake: Wake) -> int:
        return self._per_hour

    async def attend(self) -> None:
        """Only while a dispatch is open, so that an idle listener costs nothing and a stopped engine stays so."""
        while True:
            await self._awaited.wait()
            async with FileWatcher() as watcher:
                watcher.watch([self._store.project.client_bell], self._rung)
                while self._followers:
                    await asyncio.sleep(ENGINE_CHECK_SECONDS)
                    self._rung()
                    if not engine_lock(self._store.project).is_held() and self._is_wanted():
                        await self._start_engine()
                self._awaited.clear()

    async def handle(self, wake: Wake) -> str | None:
        if self._is_refused(wake):
            withdraw(self._store, self._wakes.seat, wake.id)
        async with self._following() as rung:
            while True:
                rung.clear()
                entry = self._entry(wake)
                if entry["accepted_at"] and wake.accepted_at is None:
                    self._wakes.update(wake, accepted_at=entry["accepted_at"])
                if entry["status"] == "blocked":
                    raise self._failure(wake, entry["error"] or "the agent did not take it")
                if entry["status"] in ("completed", "replied"):
                    return postable(entry["answer"] or "", self._secrets) or (NO_ANSWER_NOTICE if wake.asking else None)
                if entry["status"] in ("accepted", "running") and entry["status"] != wake.status:
                    self._wakes.update(wake, status=entry["status"])
                await rung.wait()

    def leave(self) -> None:
        """A turn that has begun goes on, and the next listener posts its answer. No other begins."""
        withdraw(self._store, self._wakes.seat)

    def _entry(self, wake: Wake) -> ledger.Entry:
        """The wake's dispatch. The receipt and the dispatch are stored together, so there is never a second one."""
        entry = ledger.get(self._store, wake.receipt or "")
        if entry and not self._is_void(entry):
            return entry
        if self._is_refused(wake):
            raise Failed("its sender is not in room.allow", final=True)
        self._secrets.refresh()
        admitted = replace(wake, messages=[message for message in wake.messages if self._rules.admit(message)])
        with self._store.transaction():
            attempt = wake.attempts + 1 if entry else wake.attempts
            self._wakes.update(wake, status="pending", attempts=attempt, receipt=f"{wake.id}-{attempt}")
            text = prompt_for(self._wakes.seat, admitted, self._instruction, self._secrets)
            return ledger.queue(
                self._store, self._agent, "mention", text, dispatch_id=wake.receipt, timeout=self._timeout
            )

    def _is_refused(self, wake: Wake) -> bool:
        """A stored wake may stem from `wait` or `watch`, or from a listener that allowed more senders."""
        return bool(wake.asking) and not any(map(self._rules.admit, wake.asking))

    def _is_void(self, entry: ledger.Entry) -> bool:
        """What blocked an earlier listener may be mended by now."""
        if entry["status"] != "blocked":
            return False
        error = entry["error"] or ""
        return error == WITHDRAWN or (error.startswith(NEEDS_HUMAN) and (entry["finished_at"] or 0) < self._began)

    def _failure(self, wake: Wake, error: str) -> Exception:
        if error.startswith(NEEDS_HUMAN):
            self._wakes.update(wake, status="pending", last_error=error.removeprefix(NEEDS_HUMAN))
            return Blocked(f"{wake.last_error} The mention is kept: mend that, and start the listener again.")
        return Failed(error, final=error in (INTERRUPTED, STOPPED))

    def _is_wanted(self) -> bool:
        entries = [*ledger.queued(self._store, self._agent), *ledger.in_flight(self._store, self._agent)]
        return any(entry["kind"] == "mention" for entry in entries)

    def _rung(self) -> None:
        for follower in self._followers:
            follower.set()

    @contextlib.asynccontextmanager
    async def _following(self) -> AsyncIterator[asyncio.Event]:
        self._followers.append(rung := asyncio.Event())
        self._awaited.set()
        try:
            yield rung
        finally:
            self._followers.remove(rung)
