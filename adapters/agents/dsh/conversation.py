"""What a DSH session's records say. They are the same in the log and in the JSON-RPC event stream."""

from __future__ import annotations

import re
from collections import deque
from dataclasses import replace

from adapters.agents.contract import Fault, Observation, State
from adapters.agents.support.failures import fault_of_status
from adapters.agents.support.lenient_json import Json, decoded, field, number, table, tables, text
from adapters.agents.support.texts import whole_line, with_line
from adapters.agents.support.transcript import TEXT_LIMIT, tags_in, text_of

ALLOW = 'Set agent.options.permission_mode = "danger-full-access" if it may leave its sandbox.'
NO_SANDBOX = (
    "DSH has no sandbox here, so every command fails. "
    'Install bubblewrap, or set agent.options.permission_mode = "danger-full-access".'
)
_FAULTS = {
    **dict.fromkeys(("AUTH", "QUOTA", "MISSING_CREDENTIAL", "INVALID_CREDENTIAL"), Fault.ACCOUNT),
    **dict.fromkeys(("RATE_LIMIT", "SERVER", "TIMEOUT", "TRANSPORT", "EMPTY_RESPONSE"), Fault.PASSING),
    "CONTEXT_WINDOW_EXCEEDED": Fault.CONTEXT_FULL,
}
_NO_BACKEND = re.compile(r"Error: sandbox mode \S+ is requested but no sandbox backend")
_OF_A_TURN = ("turn/start", "step/start", "assistant/message", "tool/call", "approval/asked")

wanted = re.compile(
    rb'"type": ?"(?:session"|session/title"|turn/|step/start|user/message|assistant/message|tool/|approval/'
    rb"|agent/inbox/|subagent/catalog)"
).search


class Conversation:
    def __init__(self) -> None:
        self.header: Json = {}
        self.title = ""
        self.turns = 0
        self.running = False
        self.children: list[str] = []
        self.tokens = [0, 0, 0]
        """Fresh input, cached input and output."""
        self.understood = False
        self._seq = -1
        self._active_at: float | None = None
        self._ended = Observation(State.IDLE)
        self._answer = self._prompt = self._denied = ""
        self._approvals: dict[str, str] = {}
        self._questions: dict[str, str] = {}
        self._inbox: dict[str, list[str]] = {"next-turn": [], "next-step": []}
        self._taken: deque[str] = deque(maxlen=200)

    def take(self, record: Json) -> None:
        """Taking a record twice, from the log and from the stream, counts it once."""
        kind, data, seq = text(record, "type"), table(record, "data"), record.get("seq")
        if isinstance(seq, int):
            if seq <= self._seq:
                return
            self._seq = seq
        at = number(record, "time") / 1000
        # A fork's log begins with a copy of its parent's.
        own = not self.header.get("isSeeded") or at >= number(self.header, "createdAt") / 1000
        self._active_at = at or self._active_at
        self.running |= kind in _OF_A_TURN
        self.understood |= self.running or kind in ("session", "turn/end")
        match kind:
            case "session":
                self.header = record
            case "session/title":
                self.title = text(data, "title")
            case "turn/start":
                self.turns = int(number(data, "turn"))
                self._answer = self._denied = ""
            case "turn/end":
                self.turns, self.running = int(number(data, "turn")), False
                self._ended = ending(table(data, "reason"), at)
                self._approvals, self._questions = {}, {}
            case "user/message" if text(data, "source", "kind") == "user":
                self._prompt = text_of(data.get("content"))[-TEXT_LIMIT:]
                self._taken.extend(tags_in(self._prompt))
            case "assistant/message":
                self._answer = text_of(field(data, "message", "content"))[-TEXT_LIMIT:] or self._answer
                if own:
                    self._count(table(data, "usage"))
            case "tool/call" if data.get("name") == "ask_user_question":
                asked = tables(decoded(data.get("arguments")), "questions")
                self._questions[text(data, "callId")] = " ".join(text(question, "question") for question in asked)
            case "tool/result":
                self._questions.pop(text(data, "message", "source", "callId"), None)
                if _lacks_sandbox(data):
                    self._denied = with_line(self._denied, NO_SANDBOX)
            case "approval/asked":
                self._approvals[text(data, "id")] = whole_line(f"{text(data, 'toolName')}: {text(data, 'reason')}")
            case "approval/decided":
                asked_for = self._approvals.pop(text(data, "id"), "a tool")
                if data.get("outcome") in ("unavailable", "rejected"):
                    self._denied = with_line(self._denied, f"DSH was refused {asked_for}. {ALLOW}")
            case "agent/inbox/spliced":
                self._splice(data)
            case "subagent/catalog" if own:
                self.children.append(text(data, "childId"))

    @property
    def observation(self) -> Observation:
        """An unfinished turn is reported as it stands, whether or not its process lives."""
        if not self.running:
            now = self._ended
        elif self._approvals:
            now = Observation(State.AWAITING_APPROVAL, detail=next(iter(self._approvals.values())))
        elif self._questions:
            now = Observation(State.AWAITING_INPUT, detail=whole_line(" ".join(self._questions.values())))
        else:
            now = Observation(State.WORKING)
        return replace(
            now,
            turn=str(self.turns) if self.turns else None,
            answer=self._answer,
            last_user_message=self._prompt,
            denied=self._denied,
            active_at=self._active_at,
        )

    def shows(self, tag: str) -> bool:
        """Only a prompt counts: the tag may also turn up in a tool's output, from cw's journal."""
        return tag in self._taken

    def queues(self, tag: str) -> bool:
        return any(tag in prompt for prompts in self._inbox.values() for prompt in prompts)

    def _count(self, usage: Json) -> None:
        self.tokens[0] += int(number(usage, "inputTokens") + number(usage, "cacheWriteTokens"))
        self.tokens[1] += int(number(usage, "cacheReadTokens"))
        self.tokens[2] += int(number(usage, "outputTokens"))

    def _splice(self, data: Json) -> None:
        queue = self._inbox.get(text(data, "target"), [])
        start = int(number(data, "start"))
        span = slice(start, start + int(number(data, "removedCount")))
        # A turn takes its prompt from the queue up to a second before it records it as a message.
        if self.running and data.get("outcome") != "canceled":
            self._taken.extend(tag for prompt in queue[span] for tag in tags_in(prompt))
        queue[span] = [" ".join(tags_in(text_of(message.get("content")))) for message in tables(data, "inserted")]


def _lacks_sandbox(result: Json) -> bool:
    """The shell tool passes this error on without its code."""
    said = text_of(field(result, "message", "content")) if field(result, "message", "isError") else ""
    return text(result, "error", "code") == "SANDBOX_UNAVAILABLE" or bool(_NO_BACKEND.match(said))


def ending(reason: Json, at: float) -> Observation:
    match text(reason, "kind"):
        case "completed" | "max-tokens":
            return Observation(State.IDLE)
        case "aborted" if text(reason, "reason", "kind") in ("user", "legacy", ""):
            return Observation(State.INTERRUPTED)
        case "error":
            code = text(reason, "error", "code")
            detail = whole_line(f"{code}: {text(reason, 'error', 'message')}")
            if code == "RATE_LIMIT" and (wait := number(reason, "error", "providerRetryAfterMs")):
                return Observation(State.LIMITED, until=at + wait / 1000, detail=detail)
            fault = _FAULTS.get(code) or fault_of_status(number(reason, "error", "status"), detail) or Fault.FAILED
            return Observation(State.ERROR, fault=fault, detail=detail)
        case kind:
            return Observation(State.ERROR, fault=Fault.FAILED, detail=whole_line(f'DSH ended the turn as "{kind}"'))
