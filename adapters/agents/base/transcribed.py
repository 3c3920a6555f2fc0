"""A joinable agent, like Claude Code and Codex, that keeps a JSONL transcript, has a Stop hook and takes typing."""

from __future__ import annotations

import asyncio
import re
import time
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import ClassVar, NamedTuple

import psutil

from adapters.agents.base.joinable import Joinable, Look, as_prompt
from adapters.agents.contract import (
    STOPPED,
    Availability,
    Call,
    Context,
    Delivery,
    Dispatch,
    NoSession,
    Observation,
    Outcome,
    Session,
    State,
    Unavailable,
    Usage,
)
from adapters.agents.programs import ask_version
from adapters.agents.support.binding import choose_session, require_way_in, same_path
from adapters.agents.support.stop_hook import StopHook
from adapters.agents.support.transcript import Transcript
from adapters.agents.turns import Launch, Turn
from adapters.channels.tmux import Typist, View, in_foreground, pane_of
from adapters.hooks import HookSet


class Moved(NamedTuple):
    """The conversation that the owner has gone on to, in the window that cw joined."""

    holder: int
    session: str
    cwd: str


class _Shown(NamedTuple):
    holder: int
    terminal: int
    socket: str
    pane: str


class Transcribed(Joinable):
    reader: ClassVar[type[Transcript]]
    hooks: ClassVar[HookSet]
    prompt: ClassVar[re.Pattern[str]]
    """How the first row of the input box begins."""

    def __init__(self, context: Context, env: Mapping[str, str], *, new_session: bool) -> None:
        super().__init__(context, context.channel)
        self._env = env
        self._wanted_session = "new" if new_session and context.session == "latest" else context.session
        self._hook = StopHook(self.hooks, context.calls)
        self._transcript: Transcript | None = None
        self._ended: Observation | None = None
        self._holder: int | None = None
        self._shown: _Shown | None = None

    @abstractmethod
    def _program(self) -> str:
        """Raises `Unavailable`."""

    @abstractmethod
    def _list(self) -> list[Session]:
        """Blocks."""

    @abstractmethod
    def _transcript_path(self, session: str) -> Path | None:
        """Blocks. None until the conversation has a transcript."""

    @abstractmethod
    def _subagents_usage(self, transcript: Transcript) -> list[Usage | None]:
        """Blocks. Each subagent has a transcript of its own, and the conversation's totals leave it out."""

    @abstractmethod
    async def _look_at_process(self, recorded: Observation, dispatch: Dispatch | None) -> Look:
        """Corrects what the transcript says with what is known of the process."""

    @abstractmethod
    async def _moved_on(self) -> Moved | None:
        """`memory["window"]` says which window cw joined; the agent fills it in as it looks at the process."""

    @abstractmethod
    async def _launch(self, dispatch: Dispatch) -> Launch:
        """The headless turn for this dispatch. Raises `Unavailable` where there can be none."""

    @abstractmethod
    async def _while_running(self, turn: Turn) -> None:
        """Called at each look at a headless turn in progress."""

    @abstractmethod
    async def _after_exit(self, turn: Turn, dispatch: Dispatch) -> Observation:
        """How a headless turn ended."""

    async def probe(self) -> Availability:
        try:
            return await ask_version([self._program(), "--version"], self._env, self._channels_here())
        except Unavailable as fault:
            return Availability(False, detail=str(fault))

    async def sessions(self) -> list[Session]:
        return sorted(await asyncio.to_thread(self._list), key=lambda session: session.updated_at, reverse=True)

    async def connect(self) -> None:
        require_way_in(self.context, self.context.channel, may_launch=self._may_launch)
        if "session" not in self.context.memory:
            await self._bind()
        look = await self._look(None)
        if not look.open and self._may_launch:
            self._program()

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        if "session" not in self.context.memory:
            if not await self._bind_caller():
                return Observation(State.WORKING, detail="waiting for the Stop hook's first call")
            await self._discount_earlier_use()
        now = await super().observe(dispatch)
        before = self.context.memory.get("used before")
        return replace(now, usage=_less(now.usage, Usage(**before))) if now.usage and before else now

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        # The engine holds an interrupted agent, so a delivery means that the owner has said to go on.
        if moved := await self._moved_on():
            self.context.memory["window"] = None
            if same_path(moved.cwd, self.context.cwd) and not self.context.taken(moved.session):
                self._switch_to(moved.session)
                await self._discount_earlier_use()
        return await super().deliver(dispatch)

    async def pane(self) -> tuple[str, str] | None:
        # The engine asks between a turn's end and the next whip, and finding a pane takes two processes.
        holder = self._holder
        if not (self._shown and self._shown.holder == holder and psutil.pid_exists(self._shown.terminal)):
            self._shown = await self._find_pane(holder) if holder else None
        return (self._shown.socket, self._shown.pane) if self._shown else None

    def _channels_here(self) -> tuple[str, ...]:
        return self.channels

    def _terminals(self, holder: int) -> Iterable[int]:
        """The processes that may be showing the conversation."""
        return [holder]

    def _is_on_screen(self, holder: int) -> bool:
        """Whether keys would reach the bound conversation, where a terminal can hold several."""
        return True

    async def _find_pane(self, holder: int) -> _Shown | None:
        for terminal in self._terminals(holder):
            if (pane := await pane_of(terminal)) and pane.socket:
                return _Shown(holder, terminal, pane.socket, pane.target)
        return None

    async def _bind(self) -> None:
        if await self._bind_caller():
            return
        context = replace(self.context, session=self._wanted_session, join=self._may_join)
        chosen = choose_session(context, [] if self._wanted_session == "new" else await self.sessions())
        if self._may_launch or (chosen and chosen.open):
            self._switch_to(chosen.id if chosen else None)
        elif context.channel != "hook":
            raise NoSession(
                f'agent.channel = "{context.channel}" needs a conversation that is open in {context.cwd}. '
                'Open one, or set the channel to "auto".'
            )
        elif chosen and self._wanted_session != "latest":
            self._switch_to(chosen.id)

    async def _bind_caller(self) -> bool:
        """The first stop from this folder binds its own conversation, unless another was asked for."""
        for call in self._hook.callers() if self._may_join and self._wanted_session in ("latest", "new") else ():
            welcome = self._wanted_session == "latest" or not self._may_launch
            if welcome and call.session and not self.context.taken(call.session) and await self._is_from_here(call):
                self._switch_to(call.session)
                return True
        return False

    async def _is_from_here(self, call: Call) -> bool:
        # A hook is told the folder that the agent's shell is in, which follows every `cd`.
        return same_path(str(call.payload.get("cwd", "")), self.context.cwd) or any(
            each.id == call.session and same_path(each.cwd, self.context.cwd) for each in await self.sessions()
        )

    def _switch_to(self, session: str | None, *, new: bool = False) -> None:
        self.context.memory["reading"] = {"since": time.time(), **({"offset": 0} if new else {})}
        self.session, self._transcript = session, None

    async def _read_transcript(self) -> Observation:
        if self.session and not self._transcript:
            path = await asyncio.to_thread(self._transcript_path, self.session)
            known = self.context.memory.get("reading", {})
            reading = {"since": time.time(), **known, "begun": bool(path or known.get("begun"))}
            if "offset" not in reading:
                # Kept, so that a later engine finds every dispatch of this run in the transcript.
                reading["offset"] = await asyncio.to_thread(self.reader.start, path) if path else 0
            if reading != known:
                self.context.memory["reading"] = reading
            self._transcript = self.reader(path, reading["offset"], reading["since"]) if path else None
        if not (transcript := self._transcript):
            return Observation(State.IDLE)
        recorded = await asyncio.to_thread(transcript.read)
        shares = await asyncio.to_thread(self._subagents_usage, transcript)
        return replace(recorded, usage=_total(transcript.meter, [recorded.usage, *shares]))

    async def _discount_earlier_use(self) -> None:
        """For a conversation that is bound after the engine's first look, which only takes readings."""
        earlier = (await self._read_transcript()).usage
        self.context.memory["used before"] = earlier and asdict(earlier)

    async def _recorded(self, dispatch: Dispatch | None) -> Observation:
        recorded = await self._read_transcript()
        return replace(recorded, seen=bool(dispatch and self._transcript and self._transcript.shows(dispatch)))

    async def _look(self, dispatch: Dispatch | None) -> Look:
        recorded = await self._recorded(dispatch)
        look = await self._look_at_process(recorded, dispatch) if self.session else Look(recorded)
        if moved := await self._moved_on():
            detail = "its owner began another conversation in that window; `cw resume` follows it there"
            held = Observation(State.INTERRUPTED, recorded.seen, turn=moved.session, detail=detail, pid=moved.holder)
            look = Look(held, open=True, watched=look.watched)
        if call := self._hook.waiting(self.session):
            if self._may_join and self._wanted_channel in ("auto", "hook"):
                look = self._at_hook(look, recorded, call)
            else:
                self._hook.release(call)
        self._holder = look.observation.pid
        self._following.only(look.watched, self._holder)
        if self._wanted_channel == "auto" and (not look.open or self._channel == "headless"):
            self._channel = next(iter(look.ways), "tmux") if look.open else "headless"
        return look

    def _at_hook(self, look: Look, recorded: Observation, call: Call) -> Look:
        # The hook has the whole answer, also while the transcript's last line is still being written.
        answer = call.payload.get("last_assistant_message")
        stopped = Observation(
            State.IDLE,
            seen=recorded.seen,
            turn=recorded.turn,
            answer=answer if isinstance(answer, str) else recorded.answer,
            reported=True,
            last_user_message=recorded.last_user_message,
            usage=recorded.usage,
            active_at=call.at,
            pid=look.observation.pid,
        )
        return replace(look, observation=stopped, open=True, ways={"hook": partial(self._hook.reply, call)})

    async def _observe_launched(self, turn: Turn, dispatch: Dispatch) -> Observation:
        if turn.running:
            await self._while_running(turn)
            return turn.showing(Observation(State.WORKING, look_again=None if self.session else 0.5))
        first_look = not self._ended or self._ended.turn != turn.id
        if first_look or not self._ended:
            ending = await self._after_exit(turn, dispatch)
            self._ended = turn.showing(replace(ending, turn=turn.id, last_user_message=dispatch.text))
        look = await self._look(dispatch)
        now = look.observation
        gone_on = now.last_user_message and dispatch.tag not in now.last_user_message
        if look.open and (now.state not in STOPPED or (now.seen and gone_on)):
            return replace(now, seen=True, usage=(self._ended if first_look else now).usage)
        return replace(self._ended, pid=now.pid)

    async def _send(self, dispatch: Dispatch, look: Look) -> Delivery:
        dispatch, wanted, ways = as_prompt(dispatch), self._wanted_channel, dict(look.ways)
        if not look.open:
            return await self._turns.start(dispatch, await self._launch(dispatch))
        if look.observation.pid and "hook" not in ways:
            ways["tmux"] = partial(self._type, look.observation.pid)
        if wanted != "auto" and wanted not in ways:
            reason = "it is not waiting" if wanted == "hook" else "this conversation does not offer it now"
            return Delivery(Outcome.RETRYABLE, f'agent.channel is "{wanted}", and {reason}')
        ways = ways if wanted == "auto" else {wanted: ways[wanted]}
        name, delivery = await self._handover.send(dispatch, ways, look.last_resorts)
        self._channel = name or self._channel
        return delivery

    async def _type(self, holder: int, dispatch: Dispatch) -> Delivery:
        async def hindrance(view: View) -> str:
            if not await in_foreground(holder, view):
                return "the pane is at a shell or another program, not at the agent"
            if not self._is_on_screen(holder):
                return "the terminal has gone on to another conversation"
            now = await self._look(None)
            stopped = now.observation.pid == holder and now.observation.state in STOPPED and "hook" not in now.ways
            return "" if stopped else "the agent is no longer idle"

        if pane := await pane_of(holder):
            typist = Typist(pane, lambda screen: screen.box(self.prompt), self.context.memory, hindrance)
            return await typist.deliver(dispatch)
        return Delivery(Outcome.RETRYABLE, "the agent does not run in tmux")


def _total(meter: str, shares: Iterable[Usage | None]) -> Usage | None:
    known = [share for share in shares if share]
    if not known:
        return None
    return Usage(
        meter,
        input_tokens=sum(share.input_tokens for share in known),
        cached_tokens=sum(share.cached_tokens for share in known),
        output_tokens=sum(share.output_tokens for share in known),
    )


def _less(usage: Usage, before: Usage) -> Usage:
    if usage.meter != before.meter:
        return usage
    counts = ("input_tokens", "cached_tokens", "output_tokens")
    fresh, cached, output = (max(0, getattr(usage, name) - getattr(before, name)) for name in counts)
    return Usage(usage.meter, fresh, cached, output, usage.cost_usd)
