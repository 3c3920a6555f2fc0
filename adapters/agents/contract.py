"""What the engine needs from an agent. Standard library only, so that the core and plugins can both import it.

The engine calls `connect` once, and then `observe` each time the adapter calls `Context.wake`. When the agent has
stopped, the engine stores a `Dispatch`, calls `deliver`, and observes until that dispatch was `seen` and its turn
is over. The engine may be killed between any two of these steps, so `observe` answers from records that outlive it.
"""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol

_ACTION_TAIL_BYTES = 16 << 10
# A long word that is still being written may be the first half of a secret, which no mask would know.
_UNFINISHED_WORD = r"(?<!\S)\S{8,}\Z"


class State(StrEnum):
    WORKING = "working"
    IDLE = "idle"
    AWAITING_INPUT = "awaiting-input"
    """At a question dialog. A question asked in prose is `IDLE`."""
    AWAITING_APPROVAL = "awaiting-approval"
    LIMITED = "limited"
    INTERRUPTED = "interrupted"
    """By the owner. Nothing is sent until they resume."""
    ERROR = "error"
    GONE = "gone"
    UNKNOWN = "unknown"


STOPPED = (State.IDLE, State.ERROR, State.LIMITED, State.INTERRUPTED)
"""No turn is under way."""


class Fault(StrEnum):
    """Why a turn ended in `State.ERROR`, which decides what the engine does about it."""

    PASSING = "passing"
    """Overload or a network error. The engine backs off and tries again, and that does not count as a round."""
    ACCOUNT = "account"
    """A failed login, an empty account, or flags that the program refuses: needs a human."""
    SESSION_LOST = "session-lost"
    CONTEXT_FULL = "context-full"
    REJECTED = "rejected"
    """The model's service calls the request invalid. If it does so again, the conversation's history is the cause."""
    PROGRAM_MISSING = "program-missing"
    """Its launcher found nothing to start. It may be updating itself, so the engine tries again for a while."""
    FAILED = "failed"
    """Anything else, such as a crash or a timeout. What the turn left is judged as usual."""


@dataclass(frozen=True)
class Usage:
    """Running totals. The engine books the growth of each `meter`, so reporting the same totals twice is harmless."""

    meter: str
    """The conversation's id if the agent reports totals, or the dispatch's id if it reports one turn."""
    input_tokens: int = 0
    """Not counting cached tokens."""
    cached_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None


@dataclass(frozen=True)
class Observation:
    state: State
    seen: bool = False
    """The agent's own records show the dispatch that `observe` was asked about, and `state` is no older than that."""
    queued: bool = False
    """Not seen yet, but known to wait in the agent's own queue: sending it again would double it."""
    turn: str | None = None
    answer: str = ""
    reported: bool = False
    """The agent handed this answer to cw itself, so its markers count even before the first whip."""
    last_user_message: str = ""
    usage: Usage | None = None
    detail: str = ""
    """For the owner: the error, the question, or what waits for approval. The engine masks it, and then shortens it."""
    fault: Fault | None = None
    until: float | None = None
    """When a usage limit resets, in epoch seconds."""
    resumes_itself: bool = False
    """The agent continues by itself after that reset."""
    denied: str = ""
    """Set if the turn was refused permissions: a line for each refusal, with the setting that allows it."""
    active_at: float | None = None
    """The agent's last sign of life, in epoch seconds."""
    output: Path | None = None
    """The file that the turn is writing, for the panel. See `Agent.readable`."""
    pid: int | None = None
    """The process that holds a joined conversation. Its descendants may not change the baseline."""
    look_again: float | None = None
    """Seconds until the engine should call `observe` again, for a source that gives no events."""
    notice: str = ""
    """For the journal, when the turn has ended: what cw cut short or stopped waiting for."""
    transcript: Path | None = None
    """The file in which the agent records the turn, where there is no `output` or it says less. See `read_action`."""


@dataclass(frozen=True)
class Dispatch:
    id: str
    text: str
    """Sent as it is. It contains `tag`."""
    is_mention: bool = False
    """It comes from a Room. Its turn gets only what the agent's own settings or explicit `agent.options` grant: none of
    the adapter's defaults, nothing for `auto_approve`, and nothing that an earlier turn was given."""

    @property
    def tag(self) -> str:
        return f"[cw:{self.id}]"


class Outcome(StrEnum):
    ACCEPTED = "accepted"
    """Handed over. `observe` confirms it."""
    COMPLETED = "completed"
    """Handed over, with no record to confirm it by: the engine takes it as seen."""
    RETRYABLE = "retryable"
    """Nothing was sent. The engine shows the reason, backs off and tries again."""
    BLOCKED = "blocked"
    """Nothing was sent, and a person must act."""


@dataclass(frozen=True)
class Delivery:
    outcome: Outcome
    reason: str = ""
    program_missing: bool = False
    """With `BLOCKED`. The engine tries again for a while first, since the program may be updating itself."""


@dataclass(frozen=True)
class Session:
    id: str
    state: State
    cwd: str
    title: str
    updated_at: float
    turns: int | None = None
    size: int | None = None
    path: str | None = None
    open: bool = False
    """A running program holds it."""


@dataclass(frozen=True)
class Availability:
    usable: bool
    version: str = ""
    channels: tuple[str, ...] = ()
    detail: str = ""
    """What is wrong, and how to fix it."""


@dataclass(frozen=True)
class Call:
    """A message from a hook or an MCP tool, stored by its own process, which may be waiting for the reply."""

    id: int
    source: str
    session: str | None
    payload: Mapping[str, Any]
    at: float
    waiting: bool
    """Its process is alive and has had no reply."""
    reply: str | None = None


class Calls(Protocol):
    """The engine wakes the adapter when a call comes in, and releases waiting callers when no whip will follow."""

    def recent(self, source: str) -> Sequence[Call]:
        """This run's latest calls from one source, oldest first, without those that another agent has claimed."""

    def claim(self, call: Call) -> None:
        """Marks the call as this agent's. One that nobody claims is released after a few seconds."""

    def reply(self, call: Call, text: str | None) -> bool:
        """Ends the caller's wait; None lets the agent stop. False if the caller is no longer there."""


class Watcher(Protocol):
    def watch(self, paths: Sequence[Path], changed: Callable[[], None]) -> Callable[[], None]:
        """Calls back when one of these files, or a file directly in one of these folders, changes or appears.

        Returns the function that ends the watch.
        """


@dataclass(frozen=True)
class AgentState:
    """What a confined turn needs of its program's own files. Never let it write what the program runs or obeys."""

    homes: Sequence[Path] = ()
    """Folders in which what exists is read-only, and what the turn adds is gone afterwards."""
    left_out: Sequence[str] = ()
    """Globs for the names in those folders that the turn starts without, such as locks and logs."""
    writable_folders: Sequence[Path] = ()
    writable_files: Sequence[Path] = ()
    """These can only be written in place."""
    logins: Sequence[Path] = ()
    """JSON files directly in a home. The turn gets copies, which replace them afterwards if it has renewed them."""
    databases: Sequence[Path] = ()
    """SQLite files in WAL mode, to be written."""
    read_only_folders: Sequence[Path] = ()
    read_only_files: Sequence[Path] = ()
    has_own_sandbox: bool = False
    """The program starts a sandbox of its own, inside cw's."""
    first_on_path: Path | None = None


class TurnSandbox(Protocol):
    def confine(self, argv: Sequence[str], env: Mapping[str, str], state: AgentState, scratch: Path) -> list[str]:
        """The command that runs `argv` in the sandbox. Blocks. `scratch` is for `adapters.sandbox.visit.leave`."""


@dataclass(frozen=True)
class Context:
    """What one supervised agent's adapter is given."""

    name: str
    project: Path
    cwd: Path
    state_dir: Path
    """This agent's own folder, outside the workspace."""
    memory: MutableMapping[str, Any]
    """JSON values, stored at once and kept for the run."""
    wake: Callable[[], None]
    """Call it whenever `observe` may have a new answer."""
    watcher: Watcher
    calls: Calls
    options: Mapping[str, Any] = field(default_factory=dict)
    channel: str = "auto"
    session: str | Mapping[str, Any] = "latest"
    """`latest`, `new`, an id, an id's prefix or a path; or a table with `cwd`, `title`, `path`, `newer_than` (s)."""
    join: bool = True
    """False: never bind a conversation that is open in another program."""
    taken: Callable[[str], bool] = lambda session: False
    """Whether another agent of this run is bound to that conversation."""
    env: Mapping[str, str] = field(default_factory=dict)
    """To add to the environment of each process that does the agent's work. cw ends processes by these marks."""
    verify: Sequence[str] = ()
    turn_timeout: float = 3 * 3600
    poll_interval: float = 5
    auto_approve: bool = False
    human_idle: float = 120
    restore_focus: bool = True
    ocr: Mapping[str, Any] = field(default_factory=dict)
    reading_only: bool = False
    """Only `observe` will be called, by a dry run or another adapter, so `connect` must start and change nothing."""
    sandbox: TurnSandbox | None = None
    """Set if turns must be confined. `Turns` sees to that. `join` is then False."""

    @property
    def skips_approvals(self) -> bool:
        """Whether the sandbox takes the place of the agent's own prompts. Never apply it to a mention."""
        return self.sandbox is not None and self.auto_approve


class Unavailable(Exception):
    """The agent cannot start. The message names the cause and how to fix it."""

    @property
    def delivery(self) -> Delivery:
        return Delivery(Outcome.BLOCKED, str(self), program_missing=isinstance(self, ProgramMissing))


class ProgramMissing(Unavailable):
    """The agent's program is not there, which also happens for a moment while it updates itself."""


class NoSession(Unavailable):
    """The conversation that was asked for does not exist."""


class Agent(ABC):
    """Creating one touches nothing, so that `probe` and `sessions` can be called without a run."""

    Options: ClassVar[type[Any]]
    """The pydantic model of `agent.options`, a subclass of `adapters.tables.Table`."""
    channels: ClassVar[tuple[str, ...]] = ()
    """The values that `agent.channel` may have besides `auto`."""
    reports: Literal["cost", "tokens", "nothing"] = "nothing"
    """What its `Usage` holds. The engine reads this after `connect`."""

    def __init__(self, context: Context) -> None:
        self.context = context

    @property
    def session(self) -> str | None:
        """The conversation that this run is bound to."""
        return self.context.memory.get("session")

    @session.setter
    def session(self, session: str | None) -> None:
        self.context.memory["session"] = session

    @property
    @abstractmethod
    def channel(self) -> str:
        """The channel that the last dispatch took, or that the next one would take."""

    @property
    def turn_timeout(self) -> float:
        """In seconds. 0 means no limit."""
        return self.context.turn_timeout

    @property
    def rights(self) -> str:
        """What cw lets a whip's turn do, whatever the agent's own settings say. Asked before `connect` too."""
        return ""

    @property
    def can_be_confined(self) -> bool | None:
        """Whether all its work would go through `Context.sandbox`. None means yes if it has a `Turns` as a member."""
        return None

    @property
    def answers_questions(self) -> bool:
        return type(self).answer is not Agent.answer

    @abstractmethod
    async def probe(self) -> Availability:
        """Runs the real program, without a model call. Does not raise."""

    @abstractmethod
    async def connect(self) -> None:
        """Binds a conversation, unless `session` is set already, and begins to follow it. Raises `Unavailable`."""

    @abstractmethod
    async def observe(self, dispatch: Dispatch | None) -> Observation:
        """The agent's state now. `dispatch` is the latest one, delivered or not."""

    @abstractmethod
    async def deliver(self, dispatch: Dispatch) -> Delivery:
        """Hands a dispatch over without waiting for its turn to end."""

    async def sessions(self) -> list[Session]:
        """The agent's conversations in all projects, newest first, without subagents."""
        return []

    async def replace_session(self) -> bool:
        """Makes the next dispatch open a new conversation. False where the conversation is not cw's to replace."""
        return False

    async def answer(self, dispatch: Dispatch) -> Delivery | None:
        """Delivers the dispatch as the answer to a question dialog. None where there is no interface for that."""
        return None

    async def settle_approval(self, *, approve: bool) -> bool:
        """Approves or declines what is pending. False where there is no interface for that."""
        return False

    async def pane(self) -> tuple[str, str] | None:
        """The tmux socket path and pane id where the owner can see the agent."""
        return None

    async def end_turn(self) -> None:  # noqa: B027
        """Ends a turn that cw launched, with its descendants. A conversation that cw joined is left running."""

    async def close(self) -> None:  # noqa: B027
        """Releases connections and watches. `connect` may follow."""

    @staticmethod
    def readable(output: str) -> str:
        """Turns whole lines from the end of `Observation.output` into text for a person."""
        return output

    @classmethod
    def read_action(cls, file: Path, session: str | None) -> str:
        """A text whose last line says what the agent is doing now, from `Observation.transcript` or else `output`.

        The panel calls it in a thread when the file has changed, masks the text, and only then shortens it.
        """
        with file.open("rb") as opened:
            start = opened.seek(max(0, opened.seek(0, os.SEEK_END) - _ACTION_TAIL_BYTES))
            tail = opened.read(_ACTION_TAIL_BYTES).decode(errors="replace")
        if start > 0:
            tail = "".join(re.split(r"[\r\n]", tail, maxsplit=1)[1:])
        if cls.readable is Agent.readable:
            return re.sub(_UNFINISHED_WORD, "", tail)
        return cls.readable(tail[: tail.rfind("\n") + 1])
