"""An agent whose conversation cw drives headless while it is closed, and joins while another program has it open.

Which of the two holds is decided afresh at every look and before every delivery, so that the conversation has one
writer even when its owner opens or closes it in the middle of a run.
"""

from __future__ import annotations

import asyncio
import re
import time
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import psutil

from adapters.agents.binding import choose_session, require_way_in, same_path
from adapters.agents.contract import (
    Agent,
    Availability,
    Call,
    Context,
    Delivery,
    Dispatch,
    Fault,
    NoSession,
    Observation,
    Outcome,
    Session,
    State,
    Unavailable,
    Usage,
)
from adapters.agents.following import Following
from adapters.agents.handover import Handover, Send
from adapters.agents.programs import ask_version
from adapters.agents.stop_hook import StopHook
from adapters.agents.transcript import Transcript
from adapters.agents.turns import Launch, Turn, Turns
from adapters.channels.tmux import Typist, View, in_foreground, pane_of
from adapters.hooks import HookSet

STOPPED = (State.IDLE, State.ERROR, State.LIMITED, State.INTERRUPTED)


@dataclass(frozen=True)
class Look:
    """The bound conversation at one moment, apart from any turn that cw launched."""

    observation: Observation
    holder: int | None = None
    """The process that has it open."""
    ways: Mapping[str, Send] = field(default_factory=dict)
    """The agent's own channels that would work now, best first."""
    watched: Sequence[Path] = ()
    last_resorts: Sequence[str] = ()
    at_hook: bool = False

    @property
    def open(self) -> bool:
        return self.holder is not None or self.at_hook


class _Shown(NamedTuple):
    holder: int
    terminal: int
    socket: str
    pane: str


class Joinable(Agent):
    reader: ClassVar[type[Transcript]]
    hooks: ClassVar[HookSet]
    prompt: ClassVar[re.Pattern[str]]
    """How the first row of the input box begins."""

    def __init__(self, context: Context, env: Mapping[str, str], *, new_session: bool) -> None:
        super().__init__(context)
        self._env = env
        self._wanted = "new" if new_session and context.session == "latest" else context.session
        self._may_join = context.join and context.channel != "headless"
        self._may_launch = context.channel in ("auto", "headless")
        self._turns = Turns(context)
        self._hook = StopHook(self.hooks, context.calls)
        self._transcript: Transcript | None = None
        self._channel = "headless" if context.channel == "auto" else context.channel
        self._ended: Observation | None = None
        self._holder: int | None = None
        self._shown: _Shown | None = None
        self._following = Following(context)
        self._handover = Handover(context.memory)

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
    async def _look(self, recorded: Observation, dispatch: Dispatch | None) -> Look:
        """Corrects what the transcript says with what is known of the process."""

    @abstractmethod
    def _launch(self, dispatch: Dispatch) -> Launch | Delivery:
        """The headless turn for this dispatch, or why there can be none."""

    @abstractmethod
    async def _while_running(self, turn: Turn) -> None:
        """Called at each look at a headless turn in progress."""

    @abstractmethod
    async def _outcome(self, turn: Turn, dispatch: Dispatch) -> Observation:
        """How a headless turn ended."""

    @property
    def channel(self) -> str:
        return self._channel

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
        look = await self._look_now(None)
        if not look.open and self._may_launch:
            self._program()

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        memory = self.context.memory
        if "session" not in memory:
            if not await self._bind_caller():
                return Observation(State.WORKING, detail="waiting for the Stop hook's first call")
            # The engine's first look, which only takes readings, came before there was a conversation.
            earlier = (await self._read_transcript()).usage
            memory["used before"] = earlier and asdict(earlier)
        now = await self._observe(dispatch)
        before = memory.get("used before")
        return replace(now, usage=_less(now.usage, Usage(**before))) if now.usage and before else now

    async def _observe(self, dispatch: Dispatch | None) -> Observation:
        turn = await self._turns.look(dispatch) if dispatch else None
        if dispatch and turn and turn.ended_by != "not-started":
            return await self._observe_launched(turn, dispatch)
        look = await self._look_now(dispatch)
        observation = look.observation if look.open else self._when_closed(look.observation)
        if dispatch and observation.queued:
            self._handover.still_queued(dispatch)
        if dispatch and not observation.seen and look.open and (left := self._handover.in_flight(dispatch)):
            return replace(observation, queued=True, look_again=observation.look_again or left)
        return observation

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        if (turn := await self._turns.look(dispatch)) and turn.ended_by != "not-started":
            return Delivery(Outcome.ACCEPTED)
        look = await self._look_now(dispatch)
        if look.observation.seen or look.observation.queued or (look.open and self._handover.in_flight(dispatch)):
            return Delivery(Outcome.ACCEPTED)
        dispatch = as_prompt(dispatch)
        if not look.open:
            return await self._deliver_headless(dispatch)
        if not self._may_join:
            return Delivery(Outcome.RETRYABLE, "the conversation is open in another program, and cw may not join it")
        if look.observation.state not in STOPPED:
            return Delivery(Outcome.RETRYABLE, look.observation.detail or f"the agent is {look.observation.state}")
        return await self._deliver_live(dispatch, look)

    async def replace_session(self) -> bool:
        if not self._may_launch or (await self._look_now(None)).open:
            return False
        self._switch_to(None)
        return True

    async def pane(self) -> tuple[str, str] | None:
        # The engine asks between a turn's end and the next whip, and finding a pane takes two processes.
        holder = self._holder
        if not (self._shown and self._shown.holder == holder and psutil.pid_exists(self._shown.terminal)):
            self._shown = await self._find_pane(holder) if holder else None
        return (self._shown.socket, self._shown.pane) if self._shown else None

    async def end_turn(self) -> None:
        await self._turns.end()

    async def close(self) -> None:
        self._turns.close()
        self._following.only()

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
        context = replace(self.context, session=self._wanted, join=self._may_join)
        chosen = choose_session(context, [] if self._wanted == "new" else await self.sessions())
        if self._may_launch or (chosen and chosen.open):
            self._switch_to(chosen.id if chosen else None)
        elif context.channel != "hook":
            raise NoSession(
                f'agent.channel = "{context.channel}" needs a conversation that is open in {context.cwd}. '
                'Open one, or set the channel to "auto".'
            )
        elif chosen and self._wanted != "latest":
            self._switch_to(chosen.id)

    async def _bind_caller(self) -> bool:
        """The first stop from this folder binds its own conversation, unless another was asked for."""
        for call in self._hook.callers() if self._may_join and self._wanted in ("latest", "new") else ():
            welcome = self._wanted == "latest" or not self._may_launch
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
        return await asyncio.to_thread(transcript.read)

    async def _look_now(self, dispatch: Dispatch | None) -> Look:
        recorded = await self._read_transcript()
        recorded = replace(recorded, seen=bool(dispatch and self._transcript and self._transcript.shows(dispatch)))
        look = await self._look(recorded, dispatch) if self.session else Look(recorded)
        if call := self._hook.waiting(self.session):
            if self._may_join and self.context.channel in ("auto", "hook"):
                look = self._at_hook(look, recorded, call)
            else:
                self._hook.release(call)
        self._holder = look.holder
        self._following.only(look.watched, look.holder)
        if self.context.channel == "auto" and (not look.open or self._channel == "headless"):
            self._channel = next(iter(look.ways), "tmux") if look.open else "headless"
        return replace(look, observation=replace(look.observation, pid=look.holder))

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
        )
        return replace(look, observation=stopped, at_hook=True, ways={"hook": partial(self._hook.reply, call)})

    def _when_closed(self, recorded: Observation) -> Observation:
        if not self._may_launch:
            return replace(recorded, state=State.GONE, detail="the conversation was closed")
        if recorded.seen and recorded.state is State.WORKING:
            detail = "the conversation was closed in the middle of the turn"
            return replace(recorded, state=State.ERROR, fault=Fault.FAILED, detail=detail)
        if recorded.seen or (recorded.state is State.LIMITED and (recorded.until or 0) > time.time()):
            return replace(recorded, resumes_itself=False)
        # However its last turn went, that is history, and the conversation can be resumed.
        return replace(recorded, state=State.IDLE, fault=None, until=None, detail="", resumes_itself=False)

    async def _observe_launched(self, turn: Turn, dispatch: Dispatch) -> Observation:
        facts: dict[str, Any] = {"seen": True, "turn": turn.id, "active_at": turn.active_at, "output": turn.output}
        if turn.running:
            await self._while_running(turn)
            return Observation(State.WORKING, look_again=None if self.session else 0.5, **facts)
        first_look = not self._ended or self._ended.turn != turn.id
        if first_look or not self._ended:
            self._ended = replace(await self._outcome(turn, dispatch), last_user_message=dispatch.text, **facts)
        look = await self._look_now(dispatch)
        gone_on = look.observation.last_user_message and dispatch.tag not in look.observation.last_user_message
        if look.open and (look.observation.state not in STOPPED or (look.observation.seen and gone_on)):
            return replace(look.observation, seen=True, usage=(self._ended if first_look else look.observation).usage)
        return replace(self._ended, pid=look.holder)

    async def _deliver_headless(self, dispatch: Dispatch) -> Delivery:
        if not self._may_launch:
            return Delivery(Outcome.RETRYABLE, "the conversation is not open")
        try:
            launch = self._launch(dispatch)
        except Unavailable as fault:
            return Delivery(Outcome.BLOCKED, str(fault))
        return launch if isinstance(launch, Delivery) else await self._turns.start(dispatch, launch)

    async def _deliver_live(self, dispatch: Dispatch, look: Look) -> Delivery:
        wanted = self.context.channel
        ways = dict(look.ways)
        if look.holder and not look.at_hook:
            ways["tmux"] = partial(self._type, look.holder)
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
            now = await self._look_now(None)
            stopped = now.holder == holder and now.observation.state in STOPPED and not now.at_hook
            return "" if stopped else "the agent is no longer idle"

        if pane := await pane_of(holder):
            typist = Typist(pane, lambda screen: screen.box(self.prompt), self.context.memory, hindrance)
            return await typist.deliver(dispatch)
        return Delivery(Outcome.RETRYABLE, "the agent does not run in tmux")


def _less(usage: Usage, before: Usage) -> Usage:
    if usage.meter != before.meter:
        return usage
    counts = ("input_tokens", "cached_tokens", "output_tokens")
    fresh, cached, output = (max(0, getattr(usage, name) - getattr(before, name)) for name in counts)
    return Usage(usage.meter, fresh, cached, output, usage.cost_usd)


def as_prompt(dispatch: Dispatch) -> Dispatch:
    """The agents take a first `/` or `!` as a command of their own, and a first `?` as a key."""
    if dispatch.text.lstrip().startswith(("/", "!", "?")):
        return replace(dispatch, text=f"{dispatch.tag} {dispatch.text}")
    return dispatch
