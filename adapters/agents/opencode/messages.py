"""What opencode's stored messages say about a conversation."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from adapters.agents.contract import Fault, Observation, State
from adapters.agents.support.failures import fault_of_status
from adapters.agents.support.lenient_json import Json, decoded, field, number, table, tables, text
from adapters.agents.support.texts import whole_line, with_line
from adapters.web import retry_after

# A shorter wait is an ordinary retry.
LIMIT_SECONDS = 60
ALLOW = 'Allow it under "permission" in opencode.json, or set agent.options.auto = true for headless turns.'

_REFUSALS = ("The user rejected permission", "The user has specified a rule")
_FAULTS = {"ProviderAuthError": Fault.ACCOUNT, "ContextOverflowError": Fault.CONTEXT_FULL}
_EMPTY_ACCOUNT = ("insufficient_quota", "billing_error", "CreditsError")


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
    def text(self) -> str:
        written = (part for part in self.parts if part.get("type") == "text" and not part.get("synthetic"))
        return "\n".join(text(part, "text") for part in written).strip()

    @property
    def tools(self) -> list[Json]:
        return [part for part in self.parts if part.get("type") == "tool"]


class Phase(Enum):
    OVER = auto()
    BETWEEN = auto()
    """A step has ended. If no other follows in a moment, so has the turn."""
    OPEN = auto()
    """The store cannot tell whether the turn runs or its process has died."""


@dataclass(frozen=True)
class Reading:
    phase: Phase
    observation: Observation
    """What holds if a `BETWEEN` turn has ended, or if an `OPEN` one has a live process."""
    prompt: Json
    """The last prompt's record, which names its agent and model."""
    overflows: int = 0
    """How often in a row the context was compacted and overflowed again at once."""


def read_turn(newest_first: Iterable[Message]) -> Reading:
    """Takes messages only as far back as the last prompt."""
    reading: Reading | None = None
    answer = denied = ""
    overflows, progressed = 0, False
    for message in newest_first:
        reading = reading or _newest(message)
        if message.from_user and message.text:
            facts = replace(reading.observation, turn=message.id, last_user_message=message.text)
            reading = replace(reading, observation=facts, prompt=message.data)
            break
        if message.from_user:
            overflows += not progressed and any(part.get("overflow") for part in message.parts)
        elif not message.is_summary:
            answer = answer or message.text
            for tool in message.tools:
                denied = with_line(denied, _refusal(tool))
            progressed = progressed or bool(message.data.get("finish"))
    if reading is None:
        return Reading(Phase.OVER, Observation(State.IDLE), {})
    return replace(reading, observation=replace(reading.observation, answer=answer, denied=denied), overflows=overflows)


def failure(error: Json, at: float) -> Observation:
    """From the error's name, status and headers."""
    name, status = text(error, "name"), number(error, "data", "statusCode")
    detail = whole_line(text(error, "data", "message") or name)
    if name == "MessageAbortedError":
        return Observation(State.INTERRUPTED)
    body = table(decoded(field(error, "data", "responseBody")), "error")
    codes = (text(body, "code"), text(body, "type"))
    by_status = fault_of_status(status, " ".join([*codes, detail]))
    if by_status is Fault.ACCOUNT or status == 403 or any(code in _EMPTY_ACCOUNT for code in codes):
        return Observation(State.ERROR, fault=Fault.ACCOUNT, detail=f"{detail} (check `opencode auth list`)")
    if status == 429 and (until := _reset(table(error, "data", "responseHeaders"), at)) - at >= LIMIT_SECONDS:
        return Observation(State.LIMITED, until=until, detail=detail)
    passing = status == 429 or status >= 500 or field(error, "data", "isRetryable") is True
    fault = Fault.PASSING if passing else _FAULTS.get(name) or by_status or Fault.FAILED
    return Observation(State.ERROR, fault=fault, detail=detail)


def retrying(status: Json, now: float) -> Observation:
    """From a busy session's status. opencode obeys `retry-after` however long it is, and then goes on by itself."""
    until, detail = number(status, "next") / 1000, whole_line(text(status, "message"))
    # Its own waits double from two seconds, so a longer one was asked for by the provider.
    own_wait = min(2 ** min(number(status, "attempt"), 10) * 1.5, LIMIT_SECONDS)
    if status.get("type") == "retry" and until - now > own_wait:
        return Observation(State.LIMITED, until=until, resumes_itself=True, detail=detail)
    return Observation(State.WORKING, detail=detail and f"retrying: {detail}")


def questions(request: object) -> str:
    return whole_line(" ".join(text(question, "question") for question in tables(request, "questions")))


def describe(tool: Json) -> str:
    given = table(tool, "state", "input")
    subject = next(filter(None, (text(given, key) for key in ("command", "filePath", "path", "url", "pattern"))), "")
    return whole_line(f"{text(tool, 'tool')}: {subject}" if subject else text(tool, "tool"))


def _newest(message: Message) -> Reading:
    phase, observation = _state(message)
    return Reading(phase, replace(observation, turn=message.id, active_at=message.updated_at), {})


def _state(message: Message) -> tuple[Phase, Observation]:
    data = message.data
    if message.from_user:
        return Phase.OPEN, Observation(State.WORKING)
    if data.get("role") != "assistant":
        return Phase.OVER, Observation(State.UNKNOWN, detail="cw does not understand opencode's newest message")
    if error := table(data, "error"):
        return Phase.OVER, failure(error, message.updated_at)
    if not number(data, "time", "completed"):
        return Phase.OPEN, _running(message)
    if not data.get("finish"):
        # Aborted while it waited to retry, or about to compact.
        return Phase.BETWEEN, Observation(State.INTERRUPTED)
    goes_on = message.is_summary or message.tools or data["finish"] in ("tool-calls", "unknown")
    return Phase.BETWEEN if goes_on else Phase.OVER, Observation(State.IDLE)


def _running(message: Message) -> Observation:
    running = [tool for tool in message.tools if text(tool, "state", "status") == "running"]
    for tool in running:
        if tool.get("tool") == "question":
            return Observation(State.AWAITING_INPUT, detail=questions(table(tool, "state", "input")))
        # A shell command gets its `metadata` when it starts.
        if tool.get("tool") == "bash" and "metadata" not in table(tool, "state"):
            return Observation(State.AWAITING_APPROVAL, detail=describe(tool))
    return Observation(State.WORKING, detail=describe(running[-1]) if running else "")


def _refusal(tool: Json) -> str:
    refused = text(tool, "state", "error").startswith(_REFUSALS)
    if not refused:
        return ""
    said = f"opencode was refused {describe(tool)}. {ALLOW}"
    if command := whole_line(text(tool, "state", "input", "command")):
        rule = json.dumps({command: "allow"}, ensure_ascii=False)
        return f'{said} The rule for it is "bash": {rule}.'
    return said


def _reset(headers: Json, at: float) -> float:
    with contextlib.suppress(ValueError):
        return at + number(float(text(headers, "retry-after-ms"))) / 1000
    return at + (retry_after(text(headers, "retry-after"), at) or 0)
