"""What opencode's stored messages say about a conversation's last turn."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from adapters.agents.contract import Observation, State
from adapters.agents.opencode.errors import state_after_error
from adapters.agents.support.lenient_json import Json, number, table, tables, text
from adapters.agents.support.texts import whole_line, with_line

HOW_TO_ALLOW = 'Allow it under "permission" in opencode.json, or set agent.options.auto = true for headless turns.'

_REFUSAL_PREFIXES = ("The user rejected permission", "The user has specified a rule")
# The input that says most about a tool call, best first.
_SUBJECT_KEYS = ("command", "filePath", "path", "url", "pattern")


@dataclass(frozen=True)
class Message:
    id: str
    data: Json
    parts: Sequence[Json]
    updated_at: float

    @property
    def from_user(self) -> bool:
        return self.data.get("role") == "user"

    @property
    def is_summary(self) -> bool:
        # On a user's message, `summary` is a table of changed files.
        return self.data.get("summary") is True

    @property
    def is_overflow(self) -> bool:
        return any(part.get("overflow") for part in self.parts)

    @property
    def text(self) -> str:
        written = (part for part in self.parts if part.get("type") == "text" and not part.get("synthetic"))
        return "\n".join(text(part, "text") for part in written).strip()

    @property
    def tools(self) -> list[Json]:
        return [part for part in self.parts if part.get("type") == "tool"]


class Phase(Enum):
    OVER = auto()
    BETWEEN_STEPS = auto()
    """A step has ended. If no other follows in a moment, so has the turn."""
    UNFINISHED = auto()
    """The database cannot tell whether the turn runs or its process has died."""


@dataclass(frozen=True)
class StoredTurn:
    phase: Phase
    observation: Observation
    """The state, assuming that a `BETWEEN_STEPS` turn has ended and that an `UNFINISHED` one has a live process."""
    prompt: Json
    """The last prompt's record, which names its agent and model."""
    overflows: int = 0
    """How often in a row the context was compacted and overflowed again at once."""


@dataclass
class _Steps:
    """What happened after the prompt, gathered from the newest message backwards."""

    answer: str = ""
    denied: str = ""
    overflows: int = 0
    has_finished_step: bool = False

    def add(self, message: Message) -> None:
        if message.from_user:
            if not self.has_finished_step and message.is_overflow:
                self.overflows += 1
        elif not message.is_summary:
            self._add_reply(message)

    def _add_reply(self, message: Message) -> None:
        if not self.answer:
            self.answer = message.text
        for tool in message.tools:
            self.denied = with_line(self.denied, _describe_refusal(tool))
        if message.data.get("finish"):
            self.has_finished_step = True


def read_turn(newest_first: Iterable[Message]) -> StoredTurn:
    """Reads messages only as far back as the last prompt."""
    messages = iter(newest_first)
    newest = next(messages, None)
    if newest is None:
        return StoredTurn(Phase.OVER, Observation(State.IDLE), {})

    phase, observation = _state_after(newest)
    observation = replace(observation, turn=newest.id, active_at=newest.updated_at)
    prompt: Json = {}
    steps = _Steps()
    for message in itertools.chain([newest], messages):
        if message.from_user and message.text:
            observation = replace(observation, turn=message.id, last_user_message=message.text)
            prompt = message.data
            break
        steps.add(message)
    observation = replace(observation, answer=steps.answer, denied=steps.denied)
    return StoredTurn(phase, observation, prompt, steps.overflows)


def describe_questions(request: object) -> str:
    return whole_line(" ".join(text(question, "question") for question in tables(request, "questions")))


def describe_tool(tool: Json) -> str:
    name = text(tool, "tool")
    for key in _SUBJECT_KEYS:
        subject = text(tool, "state", "input", key)
        if subject:
            return whole_line(f"{name}: {subject}")
    return whole_line(name)


def _state_after(message: Message) -> tuple[Phase, Observation]:
    data = message.data
    if message.from_user:
        return Phase.UNFINISHED, Observation(State.WORKING)
    if data.get("role") != "assistant":
        return Phase.OVER, Observation(State.UNKNOWN, detail="cw does not understand opencode's newest message")
    error = table(data, "error")
    if error:
        return Phase.OVER, state_after_error(error, message.updated_at)
    if not number(data, "time", "completed"):
        return Phase.UNFINISHED, _state_during(message)
    if not data.get("finish"):
        # Aborted while it waited to retry, or about to compact.
        return Phase.BETWEEN_STEPS, Observation(State.INTERRUPTED)
    if _may_have_next_step(message):
        return Phase.BETWEEN_STEPS, Observation(State.IDLE)
    return Phase.OVER, Observation(State.IDLE)


def _may_have_next_step(message: Message) -> bool:
    return message.is_summary or bool(message.tools) or message.data["finish"] in ("tool-calls", "unknown")


def _state_during(message: Message) -> Observation:
    running = [tool for tool in message.tools if text(tool, "state", "status") == "running"]
    for tool in running:
        if tool.get("tool") == "question":
            return Observation(State.AWAITING_INPUT, detail=describe_questions(table(tool, "state", "input")))
        # A shell command gets its `metadata` when it starts.
        if tool.get("tool") == "bash" and "metadata" not in table(tool, "state"):
            return Observation(State.AWAITING_APPROVAL, detail=describe_tool(tool))
    return Observation(State.WORKING, detail=describe_tool(running[-1]) if running else "")


def _describe_refusal(tool: Json) -> str:
    """Empty unless the call was refused."""
    if not text(tool, "state", "error").startswith(_REFUSAL_PREFIXES):
        return ""
    refusal = f"opencode was refused {describe_tool(tool)}. {HOW_TO_ALLOW}"
    command = whole_line(text(tool, "state", "input", "command"))
    if not command:
        return refusal
    rule = json.dumps({command: "allow"}, ensure_ascii=False)
    return f'{refusal} The rule for it is "bash": {rule}.'
