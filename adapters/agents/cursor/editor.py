"""A conversation in Cursor's editor. The hooks report for certain when a turn ends; the store gives the rest."""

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
from adapters.agents.cursor.bridge import DesktopBridge
from adapters.agents.cursor.hooks import HOOKS, RESPONSE, STOP, workspace_roots
from adapters.agents.cursor.options import CursorOptions
from adapters.agents.cursor.store import EditorStore
from adapters.agents.support.binding import choose_session, same_path
from adapters.agents.support.lenient_json import text
from adapters.agents.support.stop_hook import StopHook
from adapters.channels.desktop.options import WindowMatch
from adapters.hooks import is_installed

if TYPE_CHECKING:
    from adapters.channels.desktop.channel import TypingChannel

# The store goes on recording a turn for a moment after its stop hook has begun.
STORE_LAG_SECONDS = 10
HOOK_CANNOT_WAKE = "a hook cannot wake a conversation that has stopped: send it any message in Cursor"


class CursorEditor:
    def __init__(self, context: Context, options: CursorOptions, store: EditorStore, wanted_channel: str) -> None:
        self.channel = "hook" if wanted_channel == "auto" else wanted_channel
        self._context = context
        self._options = options
        self._store = store
        self._wanted_channel = wanted_channel
        self._may_use_hook = wanted_channel in ("auto", "hook")
        self._hook = StopHook(HOOKS, context.calls)
        self._bridge = DesktopBridge(options, context.cwd)
        self._unwatch: Callable[[], None] = lambda: None
        self._store_stamp: object = None
        self._last_content: object = None
        self._content_changed_at = 0.0

    @cached_property
    def _typing(self) -> TypingChannel:
        from adapters.channels.desktop.channel import TypingChannel  # slow to import, and a listing does not need it

        window_match = self._options.window_match or self._options.human_sim.window_match
        if window_match.is_empty:
            window_match = WindowMatch(process="cursor", title=self._context.cwd.name)
        options = self._options.human_sim.model_copy(update={"window_match": window_match})
        return TypingChannel(self._context, options)

    @property
    def _session(self) -> str | None:
        return self._context.memory.get("session")

    def has_hook(self) -> bool:
        if self._first_local_call():
            return True
        folders = (self._context.cwd, self._context.project, Path.home())
        return any(is_installed(HOOKS, folder) for folder in folders)

    async def connect(self) -> None:
        if self._wanted_channel == "human-sim":
            await self._typing.connect()
        elif self._wanted_channel == "desktop-bridge":
            await self._bridge.open_conversations()
        elif self._wanted_channel == "hook" and not self.has_hook():
            raise Unavailable("cw's hook is not installed for Cursor in this project. Run `cw hooks install cursor`.")
        if not self._session and not self._leaves_choice_to_hook():
            await self._bind_from_store()
        self._unwatch = self._context.watcher.watch(self._store.files, self._wake_if_written)

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        session = self._session or self._bind_from_hook()
        if not session:
            return Observation(State.WORKING, detail="waiting for a conversation in this project to end a turn")
        skipped = self._typing.skip_if_overdue(dispatch)
        if skipped:
            return skipped
        stored = await asyncio.to_thread(self._store.read, session, dispatch)
        stops = self._calls(STOP.name)
        self._release_unneeded(stops)
        if stops and _was_answered_with(stops[-1], dispatch):
            return _state_after_hook_reply(stops[-1], stored)
        return self._state_from(stops, stored, dispatch)

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        now = await self.observe(dispatch)
        session = self._session
        if now.seen or now.queued:
            return Delivery(Outcome.ACCEPTED)
        waiting_call = self._hook.waiting(session) if self._may_use_hook else None
        if waiting_call:
            self.channel = "hook"
            return await self._hook.reply(waiting_call, dispatch)
        if not session or now.state not in (State.IDLE, State.ERROR, State.INTERRUPTED):
            return Delivery(Outcome.RETRYABLE, now.detail or f"the agent is {now.state}")
        if self._has_only_hook():
            return Delivery(Outcome.RETRYABLE, HOOK_CANNOT_WAKE)
        return await self._send_without_hook(session, dispatch)

    def close(self) -> None:
        self._unwatch()

    def _has_only_hook(self) -> bool:
        if self._wanted_channel == "auto":
            return not self._bridge.is_on()
        return self._wanted_channel == "hook"

    def _calls(self, source: str) -> list[Call]:
        return [call for call in self._context.calls.recent(source) if call.session == self._session]

    def _wake_if_written(self) -> None:
        """Merely opening the store can set the owner of its log, so without this each look would cause the next."""
        stamp = self._store.write_stamp()
        if stamp != self._store_stamp:
            self._store_stamp = stamp
            self._context.wake()

    # Choosing the conversation

    def _leaves_choice_to_hook(self) -> bool:
        """Then the first conversation of this project that ends a turn is bound."""
        is_named = self._context.session not in ("latest", "new")
        if is_named or self._context.reading_only:
            return False
        return self._has_only_hook() or self._first_local_call() is not None

    async def _bind_from_store(self) -> None:
        context = self._context
        sessions = await asyncio.to_thread(self._store.sessions)
        hook_will_name_it = self._has_only_hook() and isinstance(context.session, str) and not context.reading_only
        if not sessions and hook_will_name_it:
            context.memory["session"] = context.session
            return
        chosen = choose_session(context, sessions)
        if chosen:
            context.memory["session"] = chosen.id
            return
        can_wait_for_hook = self._wanted_channel == "auto" and self.has_hook() and not context.reading_only
        if not can_wait_for_hook:
            raise NoSession(
                f"{self._store.path} has no conversation of {context.cwd}. Begin one in Cursor, "
                "or set agent.options.state_db."
            )

    def _bind_from_hook(self) -> str | None:
        call = self._first_local_call()
        if call:
            self._context.memory["session"] = call.session
        return self._session

    def _first_local_call(self) -> Call | None:
        """The first hook call from a conversation in this project that no other agent has taken."""
        for call in self._hook.callers():
            if self._is_local(call) and call.session and not self._context.taken(call.session):
                return call
        return None

    def _is_local(self, call: Call) -> bool:
        folders = (self._context.cwd, self._context.project)
        return any(same_path(root, folder) for root in workspace_roots(call.payload) for folder in folders)

    # Observing

    def _release_unneeded(self, stops: list[Call]) -> None:
        """The user's hook and the project's both report a stop, and Cursor waits for both. A whip needs only one."""
        unneeded = stops[:-1] if self._may_use_hook else stops
        for call in unneeded:
            if call.waiting:
                self._hook.release(call)

    def _state_from(self, stops: list[Call], stored: Observation | None, dispatch: Dispatch | None) -> Observation:
        sent_at = self._sent_without_hook_at(dispatch)
        was_sent = sent_at > 0
        is_in_store = stored is not None and stored.seen
        seen = is_in_store or any(_was_answered_with(stop, dispatch) for stop in stops)
        if stops and stops[-1].at > sent_at and self._is_still_at(stops[-1], stored):
            return replace(self._state_at_stop(stops[-1], stored), seen=seen or was_sent)
        return replace(self._state_from_store(stored), seen=seen, queued=was_sent and not seen)

    def _is_still_at(self, stop: Call, stored: Observation | None) -> bool:
        """Whether no other turn has begun since that stop."""
        if stop.waiting:
            return True
        if stop.reply or _active_at(stored) > stop.at + STORE_LAG_SECONDS:
            return False
        generation = stop.payload.get("generation_id")
        later_responses = [call for call in self._calls(RESPONSE.name) if call.id > stop.id]
        return all(call.payload.get("generation_id") == generation for call in later_responses)

    def _state_at_stop(self, stop: Call, stored: Observation | None) -> Observation:
        answer = self._answer_from_hook(stop)
        if not answer and stored:
            answer = stored.answer
        turn = f"{text(stop.payload, 'generation_id')}#{stop.id}"
        ended = Observation(State.IDLE, turn=turn, answer=answer, reported=stop.waiting, active_at=stop.at)
        match stop.payload.get("status"):
            case "completed":
                return ended
            case "aborted":
                return replace(ended, state=State.INTERRUPTED, detail="the turn was stopped in Cursor")
            case status:
                return replace(ended, state=State.ERROR, fault=Fault.FAILED, detail=f"the turn ended as {status!r:.40}")

    def _answer_from_hook(self, stop: Call) -> str:
        """The last response since the stop before this one."""
        earlier_stops = [call.id for call in self._calls(STOP.name) if call.id < stop.id]
        previous_stop = max(earlier_stops, default=0)
        for response in reversed(self._calls(RESPONSE.name)):
            answer = text(response.payload, "text")
            if answer and response.id > previous_stop:
                return answer
        return ""

    def _state_from_store(self, stored: Observation | None) -> Observation:
        is_unknown = stored is None or stored.state is State.UNKNOWN
        if is_unknown and self.has_hook():
            return Observation(State.WORKING, detail="waiting for the conversation to end a turn")
        if stored is None:
            detail = f"The conversation cannot be read from {self._store.path}. Check agent.options.state_db."
            return Observation(State.UNKNOWN, detail=detail)
        seconds_left = self._seconds_until_stable(stored)
        if stored.state in (State.IDLE, State.INTERRUPTED) and seconds_left > 0:
            return replace(stored, state=State.WORKING, detail="", look_again=seconds_left)
        # A file event can come before its commit is readable.
        return replace(stored, look_again=None if stored.state is State.IDLE else self._context.poll_interval)

    def _seconds_until_stable(self, stored: Observation) -> float:
        """Times are often missing from the store, so a change is noticed by comparing."""
        content = (stored.turn, stored.answer, stored.state)
        if content != self._last_content:
            self._last_content = content
            self._content_changed_at = time.monotonic()
        return self._content_changed_at + self._options.stable - time.monotonic()

    # Sending by keyboard or bridge

    async def _send_without_hook(self, session: str, dispatch: Dispatch) -> Delivery:
        began = time.time()
        if self._wanted_channel == "human-sim":
            delivery = await self._typing.deliver(dispatch)
        else:
            delivery = await self._bridge.send(session, dispatch)
            self.channel = "desktop-bridge"
        if delivery.outcome is Outcome.ACCEPTED:
            self._context.memory["cursor.sent"] = [dispatch.id, began]
        return delivery

    def _sent_without_hook_at(self, dispatch: Dispatch | None) -> float:
        """0 if the dispatch was not sent that way."""
        sent_id, sent_at = self._context.memory.get("cursor.sent", (None, 0))
        if dispatch and dispatch.id == sent_id:
            return float(sent_at)
        return 0


def _was_answered_with(stop: Call, dispatch: Dispatch | None) -> bool:
    return dispatch is not None and dispatch.tag in (stop.reply or "")


def _state_after_hook_reply(stop: Call, stored: Observation | None) -> Observation:
    """The agent counts as working until its next stop, since the store can look idle in the middle of a turn."""
    if stored and stored.state is State.AWAITING_APPROVAL:
        return replace(stored, seen=True)
    return Observation(State.WORKING, seen=True, active_at=max(stop.at, _active_at(stored)))


def _active_at(stored: Observation | None) -> float:
    if stored is None:
        return 0
    return stored.active_at or 0
