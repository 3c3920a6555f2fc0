"""Handing a wake to an agent: a dispatch in the project's ledger, which the engine delivers."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace

from adapters.room.errors import RoomBlocked
from adapters.watch import FileWatcher
from cw_tui.rooms.handler import HandlerError, ListenerOptions, WakeHandler
from cw_tui.rooms.outbox import NO_ANSWER_NOTICE, SET_ASIDE_NOTICE, postable
from cw_tui.rooms.prompt import prompt_for
from cw_tui.rooms.seats import withdraw
from cw_tui.rooms.wakes import Wake, Wakes
from cw_tui.store import ledger
from cw_tui.store.locks import engine_lock

# An engine that dies rings no bell.
ENGINE_CHECK_SECONDS = 1.0


class AgentHandler(WakeHandler):
    """The caller holds a serving lock, which keeps the engine from leaving."""

    mode = "serve"
    failure_notice = SET_ASIDE_NOTICE

    def __init__(
        self,
        wakes: Wakes,
        agent: str,
        options: ListenerOptions,
        instruction: str | None,
        start_engine: Callable[[], Awaitable[None]],
    ) -> None:
        self._wakes = wakes
        self._store = wakes.store
        self._agent = agent
        self._instruction = instruction
        self._start_engine = start_engine
        self._rules = options.rules
        self._secrets = options.secrets
        self._turn_timeout = options.settings.turn_timeout
        self._turns_per_hour = options.settings.turns_per_hour
        self.capacity = min(options.settings.max_backlog, self._turns_per_hour)
        self._started_at = time.time()
        self._followers: list[asyncio.Event] = []
        """One for each open dispatch. Oldest first, so that answers which are ready together are posted in order."""
        self._has_followers = asyncio.Event()

    def hourly_budget(self, wake: Wake) -> int:
        return self._turns_per_hour

    async def run_in_background(self) -> None:
        """Watches the store and keeps an engine running.

        Only while a dispatch is open, so that an idle listener costs nothing and a stopped engine stays stopped.
        """
        while True:
            await self._has_followers.wait()
            async with FileWatcher() as watcher:
                watcher.watch([self._store.project.client_bell], self._notify_followers)
                while self._followers:
                    await asyncio.sleep(ENGINE_CHECK_SECONDS)
                    self._notify_followers()
                    if not engine_lock(self._store.project).is_held() and self._has_open_mentions():
                        await self._start_engine()
                self._has_followers.clear()

    async def handle(self, wake: Wake) -> str | None:
        if self._has_no_allowed_sender(wake):
            withdraw(self._store, self._wakes.seat, wake.id)
        with self._following_store() as store_changed:
            while True:
                store_changed.clear()
                entry = self._current_dispatch(wake)
                self._copy_progress(entry, wake)
                if entry["status"] == "blocked":
                    raise self._failure(wake, entry)
                if entry["status"] in ("completed", "replied"):
                    return self._reply(entry, wake)
                await store_changed.wait()

    def leave(self) -> None:
        """A turn that has begun continues, and the next listener posts its answer. No other turn begins."""
        withdraw(self._store, self._wakes.seat)

    def _current_dispatch(self, wake: Wake) -> ledger.Entry:
        entry = ledger.get(self._store, wake.receipt or "")
        if not entry:
            return self._queue_dispatch(wake, wake.attempts)
        if self._needs_new_dispatch(entry):
            return self._queue_dispatch(wake, wake.attempts + 1)
        return entry

    def _queue_dispatch(self, wake: Wake, attempt: int) -> ledger.Entry:
        """The dispatch and the wake's receipt are stored in one transaction, so there is never a second dispatch."""
        if self._has_no_allowed_sender(wake):
            raise HandlerError("its sender is not in room.allow", final=True)
        self._secrets.refresh()
        allowed = replace(wake, messages=[message for message in wake.messages if self._rules.allows_sender(message)])
        with self._store.transaction():
            self._wakes.update(wake, status="pending", attempts=attempt, receipt=f"{wake.id}-{attempt}")
            text = prompt_for(self._wakes.seat, allowed, self._instruction, self._secrets)
            return ledger.queue(
                self._store, self._agent, "mention", text, dispatch_id=wake.receipt, timeout=self._turn_timeout
            )

    def _copy_progress(self, entry: ledger.Entry, wake: Wake) -> None:
        if entry["accepted_at"] and wake.accepted_at is None:
            self._wakes.update(wake, accepted_at=entry["accepted_at"])
        if entry["status"] in ("accepted", "running") and entry["status"] != wake.status:
            self._wakes.update(wake, status=entry["status"])

    def _reply(self, entry: ledger.Entry, wake: Wake) -> str | None:
        answer = postable(entry["answer"] or "", self._secrets)
        if answer:
            return answer
        return NO_ANSWER_NOTICE if wake.to_answer else None

    def _has_no_allowed_sender(self, wake: Wake) -> bool:
        """A stored wake may come from `wait` or `watch`, or from a listener that allowed more senders."""
        messages = wake.to_answer
        return bool(messages) and not any(self._rules.allows_sender(message) for message in messages)

    def _needs_new_dispatch(self, entry: ledger.Entry) -> bool:
        """It was withdrawn, or it blocked an earlier listener for a cause that may be fixed by now."""
        if entry["status"] != "blocked":
            return False
        kind = entry["error_kind"]
        is_from_earlier_listener = (entry["finished_at"] or 0) < self._started_at
        return kind == "withdrawn" or (kind == "needs-human" and is_from_earlier_listener)

    def _failure(self, wake: Wake, entry: ledger.Entry) -> Exception:
        error = entry["error"] or "the agent did not take it"
        if entry["error_kind"] == "needs-human":
            self._wakes.update(wake, status="pending", last_error=error)
            return RoomBlocked(f"{wake.last_error} The mention is kept: fix that, then run `cw room serve` again.")
        return HandlerError(error, final=entry["error_kind"] in ("interrupted", "stopped"))

    def _has_open_mentions(self) -> bool:
        entries = [*ledger.queued(self._store, self._agent), *ledger.in_flight(self._store, self._agent)]
        return any(entry["kind"] == "mention" for entry in entries)

    def _notify_followers(self) -> None:
        for follower in self._followers:
            follower.set()

    @contextlib.contextmanager
    def _following_store(self) -> Iterator[asyncio.Event]:
        store_changed = asyncio.Event()
        self._followers.append(store_changed)
        self._has_followers.set()
        try:
            yield store_changed
        finally:
            self._followers.remove(store_changed)
