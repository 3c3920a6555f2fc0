"""A joinable agent, like Claude Code and Codex, that keeps a JSONL transcript, has a Stop hook and takes typing."""

from __future__ import annotations

import asyncio
import re
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import ClassVar, Generic, NamedTuple

from adapters.agents.base.joinable import JoinableAgent, Look, as_prompt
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
from adapters.agents.support.binding import choose_session, require_join_or_launch, same_path
from adapters.agents.support.bound_transcript import AnyTranscript, BoundTranscript
from adapters.agents.support.panes import PaneFinder
from adapters.agents.support.stop_hook import StopHook
from adapters.agents.support.usage import tokens_since, total_tokens
from adapters.agents.turns import Launch, Turn
from adapters.channels.tmux import PaneView, Typist, in_foreground, pane_of
from adapters.hooks import HookSet

# No event says that a headless turn has printed its new conversation's id.
SESSION_ID_POLL_SECONDS = 0.5


class WindowSwitch(NamedTuple):
    """The conversation that the owner has switched to, in the window that cw joined."""

    holder: int
    session: str
    cwd: str


class TranscriptAgent(JoinableAgent, Generic[AnyTranscript]):
    reader: type[AnyTranscript]
    hooks: ClassVar[HookSet]
    prompt: ClassVar[re.Pattern[str]]
    """How the first row of the input box begins."""

    def __init__(self, context: Context, env: Mapping[str, str], *, new_session: bool) -> None:
        super().__init__(context, context.channel)
        self._env = env
        self._wanted_session = context.session
        if new_session and context.session == "latest":
            self._wanted_session = "new"
        self._hook = StopHook(self.hooks, context.calls)
        self._bound = BoundTranscript(context.memory, self.reader, self._transcript_path)
        self._panes = PaneFinder(self._terminals)
        self._ended_turn: Observation | None = None
        self._holder: int | None = None

    # What each agent supplies

    @abstractmethod
    def _program(self) -> str:
        """The program's path. Raises `Unavailable`."""

    @abstractmethod
    def _list_sessions(self) -> list[Session]:
        """Blocks."""

    @abstractmethod
    def _transcript_path(self, session: str) -> Path | None:
        """Blocks. None until the conversation has a transcript."""

    @abstractmethod
    def _subagents_usage(self, transcript: AnyTranscript) -> list[Usage | None]:
        """Blocks. Each subagent has a transcript of its own, and the conversation's totals leave it out."""

    @abstractmethod
    async def _look_at_process(self, recorded: Observation, dispatch: Dispatch | None) -> Look:
        """Corrects what the transcript says with what is known of the process."""

    @abstractmethod
    async def _window_switch(self) -> WindowSwitch | None:
        """`memory["window"]` says which window cw joined. The agent sets it in `_look_at_process`."""

    @abstractmethod
    async def _launch(self, dispatch: Dispatch) -> Launch:
        """The headless turn for this dispatch. Raises `Unavailable` where there can be none."""

    @abstractmethod
    async def _while_running(self, turn: Turn) -> None:
        """Called at each look at a headless turn in progress."""

    @abstractmethod
    async def _after_exit(self, turn: Turn, dispatch: Dispatch) -> Observation:
        """How a headless turn ended."""

    def _available_channels(self) -> tuple[str, ...]:
        return self.channels

    def _terminals(self, holder: int) -> Iterable[int]:
        """The processes that may be showing the conversation."""
        return [holder]

    def _is_on_screen(self, holder: int) -> bool:
        """Whether keys would reach the bound conversation, where a terminal can hold several."""
        return True

    # The contract

    async def probe(self) -> Availability:
        try:
            return await ask_version([self._program(), "--version"], self._env, self._available_channels())
        except Unavailable as error:
            return Availability(False, detail=str(error))

    async def sessions(self) -> list[Session]:
        sessions = await asyncio.to_thread(self._list_sessions)
        return sorted(sessions, key=lambda session: session.updated_at, reverse=True)

    async def connect(self) -> None:
        require_join_or_launch(self.context, self.context.channel, may_launch=self._may_launch)
        if "session" not in self.context.memory:
            await self._bind()
        look = await self._look(None)
        if not look.open and self._may_launch:
            self._program()  # raises if it is missing

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        if "session" not in self.context.memory:
            if not await self._bind_hook_caller():
                return Observation(State.WORKING, detail="waiting for the Stop hook's first call")
            await self._record_earlier_usage()
        return self._without_earlier_usage(await super().observe(dispatch))

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        # The engine holds an interrupted agent, so a delivery means that the owner has run `cw resume`.
        switch = await self._window_switch()
        if switch:
            await self._follow_window(switch)
        return await super().deliver(dispatch)

    async def pane(self) -> tuple[str, str] | None:
        return await self._panes.find(self._holder)

    # Binding a conversation

    async def _bind(self) -> None:
        if await self._bind_hook_caller():
            return
        chosen = await self._choose_session()
        is_open = chosen is not None and chosen.open
        if self._may_launch or is_open:
            self._switch_to(chosen.id if chosen else None)
            return
        if self.context.channel != "hook":
            raise NoSession(
                f'agent.channel = "{self.context.channel}" needs a conversation that is open in {self.context.cwd}. '
                'Open one, or set the channel to "auto".'
            )
        # Unless a conversation was named, the hook's first call binds one.
        if chosen and self._wanted_session != "latest":
            self._switch_to(chosen.id)

    async def _choose_session(self) -> Session | None:
        if self._wanted_session == "new":
            return None
        context = replace(self.context, session=self._wanted_session, join=self._may_join)
        return choose_session(context, await self.sessions())

    async def _bind_hook_caller(self) -> bool:
        """The first stop from this folder binds its own conversation, unless another was asked for."""
        needs_owner_to_start_one = self._wanted_session == "new" and not self._may_launch
        takes_any_caller = self._wanted_session == "latest" or needs_owner_to_start_one
        if not (self._may_join and takes_any_caller):
            return False
        for call in self._hook.callers():
            is_free = call.session and not self.context.taken(call.session)
            if is_free and await self._is_from_this_folder(call):
                self._switch_to(call.session)
                return True
        return False

    async def _is_from_this_folder(self, call: Call) -> bool:
        if same_path(str(call.payload.get("cwd", "")), self.context.cwd):
            return True
        # A hook is told the folder that the agent's shell is in, which follows every `cd`.
        folders = [session.cwd for session in await self.sessions() if session.id == call.session]
        return any(same_path(folder, self.context.cwd) for folder in folders)

    async def _follow_window(self, switch: WindowSwitch) -> None:
        self.context.memory["window"] = None
        if same_path(switch.cwd, self.context.cwd) and not self.context.taken(switch.session):
            self._switch_to(switch.session)
            await self._record_earlier_usage()

    def _switch_to(self, session: str | None, *, new: bool = False) -> None:
        self._bound.reset(from_start=new)
        self.session = session

    # Reading the transcript

    @property
    def _transcript(self) -> AnyTranscript | None:
        return self._bound.current

    async def _read_transcript(self, dispatch: Dispatch | None = None) -> Observation:
        if self.session:
            await self._bound.open(self.session)
        transcript = self._transcript
        if transcript is None:
            return Observation(State.IDLE)
        recorded = await asyncio.to_thread(transcript.read)
        subagents_usage = await asyncio.to_thread(self._subagents_usage, transcript)
        usage = total_tokens(transcript.meter, [recorded.usage, *subagents_usage])
        return replace(recorded, usage=usage, seen=dispatch is not None and transcript.shows(dispatch))

    async def _record_earlier_usage(self) -> None:
        """The engine leaves out what was used before its first look. A conversation bound later must do so itself."""
        earlier = (await self._read_transcript()).usage
        self.context.memory["used before"] = asdict(earlier) if earlier else None

    def _without_earlier_usage(self, now: Observation) -> Observation:
        earlier = self.context.memory.get("used before")
        if earlier and now.usage and now.usage.meter == earlier["meter"]:
            return replace(now, usage=tokens_since(Usage(**earlier), now.usage))
        return now

    # Observing

    async def _look(self, dispatch: Dispatch | None) -> Look:
        recorded = await self._read_transcript(dispatch)
        look = await self._look_at_process(recorded, dispatch) if self.session else Look(recorded)
        switch = await self._window_switch()
        if switch:
            look = Look(_interrupted_by(switch, seen=recorded.seen), open=True, watched=look.watched)

        call = self._hook.waiting(self.session)
        may_use_hook = self._may_join and self._wanted_channel in ("auto", "hook")
        if call and may_use_hook:
            look = self._look_at_hook(look, recorded, call)
        elif call:
            self._hook.release(call)

        self._holder = look.observation.pid
        self._follower.follow(look.watched, self._holder)
        self._update_auto_channel(look)
        if look.open and self._transcript:
            return replace(look, observation=replace(look.observation, transcript=self._transcript.path))
        return look

    def _update_auto_channel(self, look: Look) -> None:
        """While the conversation stays open, the channel stays the one that the last dispatch took."""
        if self._wanted_channel != "auto":
            return
        if not look.open:
            self._channel = "headless"
        elif self._channel == "headless":
            self._channel = next(iter(look.channels), "tmux")

    def _look_at_hook(self, look: Look, recorded: Observation, call: Call) -> Look:
        """The look while the agent waits in its Stop hook."""
        # The hook has the whole answer, even while the transcript's last line is still being written.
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
        return replace(look, observation=stopped, open=True, channels={"hook": partial(self._hook.reply, call)})

    async def _observe_launched(self, turn: Turn, dispatch: Dispatch) -> Observation:
        if turn.running:
            await self._while_running(turn)
            look_again = None if self.session else SESSION_ID_POLL_SECONDS
            return turn.showing(Observation(State.WORKING, look_again=look_again))

        ended = self._ended_turn
        is_first_look = False
        if ended is None or ended.turn != turn.id:
            is_first_look = True
            outcome = await self._after_exit(turn, dispatch)
            ended = turn.showing(replace(outcome, turn=turn.id, last_user_message=dispatch.text))
            self._ended_turn = ended

        look = await self._look(dispatch)
        now = look.observation
        if _owner_has_taken_over(look, dispatch):
            return replace(now, seen=True, usage=ended.usage if is_first_look else now.usage)
        return replace(ended, pid=now.pid)

    # Sending

    async def _send(self, dispatch: Dispatch, look: Look) -> Delivery:
        dispatch = as_prompt(dispatch)
        if not look.open:
            return await self._turns.start(dispatch, await self._launch(dispatch))

        channels = dict(look.channels)
        if look.observation.pid and "hook" not in channels:
            channels["tmux"] = partial(self._type, look.observation.pid)
        wanted = self._wanted_channel
        if wanted != "auto":
            if wanted not in channels:
                reason = "it is not waiting" if wanted == "hook" else "this conversation does not offer it now"
                return Delivery(Outcome.RETRYABLE, f'agent.channel is "{wanted}", and {reason}')
            channels = {wanted: channels[wanted]}

        used_channel, delivery = await self._handover.send(dispatch, channels, look.last_resorts)
        if used_channel:
            self._channel = used_channel
        return delivery

    async def _type(self, holder: int, dispatch: Dispatch) -> Delivery:
        pane = await pane_of(holder)
        if not pane:
            return Delivery(Outcome.RETRYABLE, "the agent does not run in tmux")
        reason_not_to_type = partial(self._reason_not_to_type, holder)
        typist = Typist(pane, lambda screen: screen.box(self.prompt), self.context.memory, reason_not_to_type)
        return await typist.deliver(dispatch)

    async def _reason_not_to_type(self, holder: int, view: PaneView) -> str:
        if not await in_foreground(holder, view):
            return "the pane is at a shell or another program, not at the agent"
        if not self._is_on_screen(holder):
            return "the terminal has switched to another conversation"
        look = await self._look(None)
        is_stopped = look.observation.pid == holder and look.observation.state in STOPPED
        if not is_stopped or "hook" in look.channels:
            return "the agent is no longer idle"
        return ""


def _interrupted_by(switch: WindowSwitch, *, seen: bool) -> Observation:
    detail = "its owner began another conversation in that window; `cw resume` follows it there"
    return Observation(State.INTERRUPTED, seen, turn=switch.session, detail=detail, pid=switch.holder)


def _owner_has_taken_over(look: Look, dispatch: Dispatch) -> bool:
    """Whether the owner has opened the conversation and used it since this dispatch's headless turn."""
    if not look.open:
        return False
    now = look.observation
    if now.state not in STOPPED:
        return True
    has_later_prompt = bool(now.last_user_message) and dispatch.tag not in now.last_user_message
    return now.seen and has_later_prompt
