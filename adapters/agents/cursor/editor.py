"""A conversation in Cursor's editor. Its hooks tell the ends of turns for certain; its store fills in the rest."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from adapters.agents.contract import (
    Call,
    Context,
    Delivery,
    Dispatch,
    Fault,
    NoSession,
    Observation,
    Outcome,
    State,
    Unavailable,
)
from adapters.agents.cursor.bridge import Bridge
from adapters.agents.cursor.hooks import HOOKS, RESPONSE, STOP, workspace_roots
from adapters.agents.cursor.options import CursorOptions
from adapters.agents.cursor.store import EditorStore
from adapters.agents.support import lenient_json
from adapters.agents.support.binding import choose_session, same_path
from adapters.agents.support.stop_hook import StopHook
from adapters.channels.desktop.options import WindowMatch
from adapters.hooks import is_installed

if TYPE_CHECKING:
    from adapters.channels.desktop.channel import TypingChannel

# The store goes on recording a turn for a moment after its stop hook has begun.
STORE_LAG = 10
NO_WAY_IN = "a hook cannot wake a conversation that has stopped: send it any message in Cursor"


class Editor:
    def __init__(self, context: Context, options: CursorOptions, store: EditorStore, wanted: str) -> None:
        self.channel = "hook" if wanted == "auto" else wanted
        self._context, self._options, self._store, self._wanted = context, options, store, wanted
        self._hook, self._bridge = StopHook(HOOKS, context.calls), Bridge(options, context.cwd)
        self._unwatch: Callable[[], None] = lambda: None
        self._written: object = None
        self._shown: tuple[object, float] = (None, 0)

    @cached_property
    def _typing(self) -> TypingChannel:
        from adapters.channels.desktop.channel import TypingChannel  # a listing need not pay for it

        context, options = self._context, self._options
        match = options.window_match or options.human_sim.window_match
        match = match if str(match) else WindowMatch(process="cursor", title=context.cwd.name)
        return TypingChannel(context, options.human_sim.model_copy(update={"window_match": match}))

    @property
    def _session(self) -> str | None:
        return self._context.memory.get("session")

    def has_hook(self) -> bool:
        folders = (self._context.cwd, self._context.project, Path.home())
        return bool(self._first_caller()) or any(is_installed(HOOKS, folder) for folder in folders)

    async def connect(self) -> None:
        if self._wanted == "human-sim":
            await self._typing.connect()
        elif self._wanted == "desktop-bridge":
            await self._bridge.threads()
        elif self._wanted == "hook" and not self.has_hook():
            raise Unavailable("cw's hook is not installed for Cursor in this project. Run `cw hooks install cursor`.")
        if not self._session:
            await self._bind()
        self._unwatch = self._context.watcher.watch(self._store.files, self._wake_if_written)

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        if not self._session and (caller := self._first_caller()):
            self._context.memory["session"] = caller.session
        if not (session := self._session):
            return Observation(State.WORKING, detail="waiting for a conversation in this project to end a turn")
        if skipped := self._typing.skipping(dispatch):
            return skipped
        stored = await asyncio.to_thread(self._store.read, session, dispatch)
        stops = self._calls(STOP.name)
        # A hook of the user's and one of the project's both report a stop, and Cursor waits for both.
        for call in stops[:-1] if self._wanted in ("auto", "hook") else stops:
            if call.waiting:
                self._hook.release(call)
        stop, sent_at = stops[-1] if stops else None, self._sent_at(dispatch)
        if dispatch and stop and dispatch.tag in (stop.reply or ""):
            # Until the next stop, since the store can look idle in the middle of a turn.
            if stored and stored.state is State.AWAITING_APPROVAL:
                return replace(stored, seen=True)
            return Observation(State.WORKING, seen=True, active_at=max(stop.at, (stored and stored.active_at) or 0))
        seen = bool(stored and stored.seen) or bool(dispatch and any(dispatch.tag in (s.reply or "") for s in stops))
        if stop and stop.at > sent_at and (stop.waiting or not self._went_on(stop, stored)):
            return replace(self._at_stop(stop, stored), seen=seen or bool(sent_at))
        return replace(self._without_hook(stored), seen=seen, queued=bool(sent_at) and not seen)

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        now, session = await self.observe(dispatch), self._session
        if now.seen or now.queued:
            return Delivery(Outcome.ACCEPTED)
        if self._wanted in ("auto", "hook") and (call := self._hook.waiting(session)):
            self.channel = "hook"
            return await self._hook.reply(call, dispatch)
        if not session or now.state not in (State.IDLE, State.ERROR, State.INTERRUPTED):
            return Delivery(Outcome.RETRYABLE, now.detail or f"the agent is {now.state}")
        if self._wanted == "hook" or (self._wanted == "auto" and not self._bridge.is_on()):
            return Delivery(Outcome.RETRYABLE, NO_WAY_IN)
        began = time.time()
        if self._wanted == "human-sim":
            delivery = await self._typing.deliver(dispatch)
        else:
            self.channel, delivery = "desktop-bridge", await self._bridge.send(session, dispatch)
        if delivery.outcome is Outcome.ACCEPTED:
            self._context.memory["cursor.sent"] = [dispatch.id, began]
        return delivery

    def close(self) -> None:
        self._unwatch()

    def _wake_if_written(self) -> None:
        """Merely opening the store can set its log's owner, so each look would cause the next."""
        if (written := self._store.written()) != self._written:
            self._written = written
            self._context.wake()

    async def _bind(self) -> None:
        context = self._context
        waits_for_hook = self._wanted == "hook" or (self._wanted == "auto" and not self._bridge.is_on())
        if (
            context.session in ("latest", "new")
            and not context.reading_only
            and (waits_for_hook or self._first_caller())
        ):
            return
        sessions = await asyncio.to_thread(self._store.sessions)
        if not sessions and waits_for_hook and isinstance(context.session, str) and not context.reading_only:
            context.memory["session"] = context.session  # no store to look it up in, but the hook will name it
        elif chosen := choose_session(context, sessions):
            context.memory["session"] = chosen.id
        elif self._wanted != "auto" or not self.has_hook() or context.reading_only:
            raise NoSession(
                f"{self._store.path} has no conversation of {context.cwd}. Begin one in Cursor, "
                "or set agent.options.state_db."
            )

    def _first_caller(self) -> Call | None:
        for call in self._hook.callers():
            roots = workspace_roots(call.payload)
            here = any(same_path(root, ours) for root in roots for ours in (self._context.cwd, self._context.project))
            if here and call.session and not self._context.taken(call.session):
                return call
        return None

    def _calls(self, source: str) -> list[Call]:
        return [call for call in self._context.calls.recent(source) if call.session == self._session]

    def _sent_at(self, dispatch: Dispatch | None) -> float:
        """When the dispatch went out by another way than the hook; 0 if it did not."""
        sent, at = self._context.memory.get("cursor.sent", (None, 0))
        return float(at) if dispatch and sent == dispatch.id else 0

    def _went_on(self, stop: Call, stored: Observation | None) -> bool:
        """Whether another turn has begun since that stop."""
        if stop.reply or (stored and (stored.active_at or 0) > stop.at + STORE_LAG):
            return True
        later = [call for call in self._calls(RESPONSE.name) if call.id > stop.id]
        return any(call.payload.get("generation_id") != stop.payload.get("generation_id") for call in later)

    def _at_stop(self, stop: Call, stored: Observation | None) -> Observation:
        turn = lenient_json.text(stop.payload, "generation_id")
        began = max((call.id for call in self._calls(STOP.name) if call.id < stop.id), default=0)
        said = [lenient_json.text(call.payload, "text") for call in self._calls(RESPONSE.name) if call.id > began]
        answer = next(filter(None, reversed(said)), stored.answer if stored else "")
        ended = Observation(
            State.IDLE, turn=f"{turn}#{stop.id}", answer=answer, reported=stop.waiting, active_at=stop.at
        )
        match stop.payload.get("status"):
            case "completed":
                return ended
            case "aborted":
                return replace(ended, state=State.INTERRUPTED, detail="the turn was stopped in Cursor")
            case status:
                return replace(ended, state=State.ERROR, fault=Fault.FAILED, detail=f"the turn ended as {status!r:.40}")

    def _without_hook(self, stored: Observation | None) -> Observation:
        if (stored is None or stored.state is State.UNKNOWN) and self.has_hook():
            return Observation(State.WORKING, detail="waiting for the conversation to end a turn")
        if stored is None:
            detail = f"The conversation cannot be read from {self._store.path}. Check agent.options.state_db."
            return Observation(State.UNKNOWN, detail=detail)
        # Times are often missing from the store, so a change is also noticed by comparing.
        shown = (stored.turn, stored.answer, stored.state)
        if shown != self._shown[0]:
            self._shown = shown, time.monotonic()
        left = self._shown[1] + self._options.stable - time.monotonic()
        if stored.state in (State.IDLE, State.INTERRUPTED) and left > 0:
            return replace(stored, state=State.WORKING, detail="", look_again=left)
        # An event can come before its commit is readable.
        return replace(stored, look_again=None if stored.state is State.IDLE else self._context.poll_interval)
