"""The state of a DSH conversation, built from its records. They are the same in the log and in the JSON-RPC stream."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

from adapters.agents.contract import Fault, Observation, State
from adapters.agents.support.failures import fault_of_status
from adapters.agents.support.lenient_json import Json, decoded, field, number, table, tables, text
from adapters.agents.support.texts import whole_line, with_line
from adapters.agents.support.transcript import TEXT_LIMIT, tags_in, text_of

UNFINISHED = (State.WORKING, State.AWAITING_APPROVAL, State.AWAITING_INPUT)
HOW_TO_ALLOW = 'Set agent.options.permission_mode = "danger-full-access" if it may leave its sandbox.'
NO_SANDBOX = (
    "DSH has no sandbox here, so every command fails. "
    'Install bubblewrap, or set agent.options.permission_mode = "danger-full-access".'
)
_FAULT_BY_CODE = {
    "AUTH": Fault.ACCOUNT,
    "QUOTA": Fault.ACCOUNT,
    "MISSING_CREDENTIAL": Fault.ACCOUNT,
    "INVALID_CREDENTIAL": Fault.ACCOUNT,
    "RATE_LIMIT": Fault.PASSING,
    "SERVER": Fault.PASSING,
    "TIMEOUT": Fault.PASSING,
    "TRANSPORT": Fault.PASSING,
    "EMPTY_RESPONSE": Fault.PASSING,
    "CONTEXT_WINDOW_EXCEEDED": Fault.CONTEXT_FULL,
}
_NO_SANDBOX_BACKEND = re.compile(r"Error: sandbox mode \S+ is requested but no sandbox backend")
_KINDS_DURING_TURN = ("turn/start", "step/start", "assistant/message", "tool/call", "approval/asked")
_REMEMBERED_TAGS = 200

is_relevant = re.compile(
    rb'"type": ?"(?:session"|session/title"|turn/|step/start|user/message|assistant/message|tool/|approval/'
    rb"|agent/inbox/|subagent/catalog)"
).search
"""Whether a line of the log is worth parsing."""


class Conversation:
    def __init__(self) -> None:
        self.header: Json = {}
        self.title = ""
        self.turns = 0
        self.is_running = False
        self.is_understood = False
        """At least one record was of a kind that tells the state."""
        self.subagents: list[str] = []
        self.input_tokens = 0
        self.cached_tokens = 0
        self.output_tokens = 0
        self._last_seq = -1
        self._active_at: float | None = None
        self._last_ending = Observation(State.IDLE)
        self._answer = ""
        self._last_prompt = ""
        self._denied = ""
        self._open_approvals: dict[str, str] = {}
        self._open_questions: dict[str, str] = {}
        self._inbox: dict[str, list[str]] = {"next-turn": [], "next-step": []}
        self._received_tags: deque[str] = deque(maxlen=_REMEMBERED_TAGS)

    def add(self, record: Json) -> None:
        """A record that comes twice, from the log and from the stream, counts once."""
        seq = record.get("seq")
        if isinstance(seq, int):
            if seq <= self._last_seq:
                return
            self._last_seq = seq

        kind = text(record, "type")
        self._active_at = _time_of(record) or self._active_at
        if kind in _KINDS_DURING_TURN:
            self.is_running = True
        if self.is_running or kind in ("session", "turn/end"):
            self.is_understood = True
        handler = self._HANDLERS.get(kind)
        if handler:
            handler(self, record)

    @property
    def observation(self) -> Observation:
        """An unfinished turn is reported as it stands, whether or not its process is alive."""
        return replace(
            self._state(),
            turn=str(self.turns) if self.turns else None,
            answer=self._answer,
            last_user_message=self._last_prompt,
            denied=self._denied,
            active_at=self._active_at,
        )

    def has_received(self, tag: str) -> bool:
        """Only a prompt counts: the tag may also turn up in a tool's output, from cw's journal."""
        return tag in self._received_tags

    def has_queued(self, tag: str) -> bool:
        return any(tag in prompt for queue in self._inbox.values() for prompt in queue)

    def _state(self) -> Observation:
        if not self.is_running:
            return self._last_ending
        if self._open_approvals:
            oldest = next(iter(self._open_approvals.values()))
            return Observation(State.AWAITING_APPROVAL, detail=oldest)
        if self._open_questions:
            return Observation(State.AWAITING_INPUT, detail=whole_line(" ".join(self._open_questions.values())))
        return Observation(State.WORKING)

    def _is_inherited(self, record: Json) -> bool:
        """A fork's log begins with a copy of its parent's."""
        is_fork = bool(self.header.get("isSeeded"))
        return is_fork and number(record, "time") < number(self.header, "createdAt")

    def _on_header(self, record: Json) -> None:
        self.header = record

    def _on_title(self, record: Json) -> None:
        self.title = text(record, "data", "title")

    def _on_turn_start(self, record: Json) -> None:
        self.turns = int(number(record, "data", "turn"))
        self._answer = ""
        self._denied = ""

    def _on_turn_end(self, record: Json) -> None:
        self.turns = int(number(record, "data", "turn"))
        self.is_running = False
        self._last_ending = _state_after_turn(table(record, "data", "reason"), _time_of(record))
        self._open_approvals.clear()
        self._open_questions.clear()

    def _on_user_message(self, record: Json) -> None:
        if text(record, "data", "source", "kind") == "user":
            self._last_prompt = text_of(field(record, "data", "content"))[-TEXT_LIMIT:]
            self._received_tags.extend(tags_in(self._last_prompt))

    def _on_assistant_message(self, record: Json) -> None:
        answer = text_of(field(record, "data", "message", "content"))
        if answer:
            self._answer = answer[-TEXT_LIMIT:]
        if not self._is_inherited(record):
            usage = table(record, "data", "usage")
            self.input_tokens += int(number(usage, "inputTokens") + number(usage, "cacheWriteTokens"))
            self.cached_tokens += int(number(usage, "cacheReadTokens"))
            self.output_tokens += int(number(usage, "outputTokens"))

    def _on_tool_call(self, record: Json) -> None:
        call = table(record, "data")
        if call.get("name") == "ask_user_question":
            questions = tables(decoded(call.get("arguments")), "questions")
            wording = " ".join(text(question, "question") for question in questions)
            self._open_questions[text(call, "callId")] = wording

    def _on_tool_result(self, record: Json) -> None:
        result = table(record, "data")
        self._open_questions.pop(text(result, "message", "source", "callId"), None)
        if _lacks_sandbox(result):
            self._denied = with_line(self._denied, NO_SANDBOX)

    def _on_approval_asked(self, record: Json) -> None:
        request = table(record, "data")
        subject = whole_line(f"{text(request, 'toolName')}: {text(request, 'reason')}")
        self._open_approvals[text(request, "id")] = subject

    def _on_approval_decided(self, record: Json) -> None:
        decision = table(record, "data")
        subject = self._open_approvals.pop(text(decision, "id"), "a tool")
        if decision.get("outcome") in ("unavailable", "rejected"):
            self._denied = with_line(self._denied, f"DSH was refused {subject}. {HOW_TO_ALLOW}")

    def _on_inbox_splice(self, record: Json) -> None:
        """Of a queued prompt, only its tags are kept."""
        splice = table(record, "data")
        queue = self._inbox.get(text(splice, "target"), [])
        start = int(number(splice, "start"))
        end = start + int(number(splice, "removedCount"))
        # A turn takes its prompt from the queue up to a second before it records it as a message.
        if self.is_running and splice.get("outcome") != "canceled":
            for prompt in queue[start:end]:
                self._received_tags.extend(tags_in(prompt))
        inserted = [text_of(message.get("content")) for message in tables(splice, "inserted")]
        queue[start:end] = [" ".join(tags_in(prompt)) for prompt in inserted]

    def _on_subagent(self, record: Json) -> None:
        if not self._is_inherited(record):
            self.subagents.append(text(record, "data", "childId"))

    _HANDLERS: ClassVar[dict[str, Callable[[Conversation, Json], None]]] = {
        "session": _on_header,
        "session/title": _on_title,
        "turn/start": _on_turn_start,
        "turn/end": _on_turn_end,
        "user/message": _on_user_message,
        "assistant/message": _on_assistant_message,
        "tool/call": _on_tool_call,
        "tool/result": _on_tool_result,
        "approval/asked": _on_approval_asked,
        "approval/decided": _on_approval_decided,
        "agent/inbox/spliced": _on_inbox_splice,
        "subagent/catalog": _on_subagent,
    }


def _time_of(record: Json) -> float:
    return number(record, "time") / 1000


def _lacks_sandbox(result: Json) -> bool:
    if text(result, "error", "code") == "SANDBOX_UNAVAILABLE":
        return True
    # The shell tool passes this error on without its code.
    if not field(result, "message", "isError"):
        return False
    return bool(_NO_SANDBOX_BACKEND.match(text_of(field(result, "message", "content"))))


def _state_after_turn(reason: Json, at: float) -> Observation:
    kind = text(reason, "kind")
    if kind in ("completed", "max-tokens"):
        return Observation(State.IDLE)
    if kind == "aborted" and text(reason, "reason", "kind") in ("user", "legacy", ""):
        return Observation(State.INTERRUPTED)
    if kind == "error":
        return _state_after_error(table(reason, "error"), at)
    return Observation(State.ERROR, fault=Fault.FAILED, detail=whole_line(f'DSH ended the turn as "{kind}"'))


def _state_after_error(error: Json, at: float) -> Observation:
    code = text(error, "code")
    detail = whole_line(f"{code}: {text(error, 'message')}")
    wait_ms = number(error, "providerRetryAfterMs")
    if code == "RATE_LIMIT" and wait_ms:
        return Observation(State.LIMITED, until=at + wait_ms / 1000, detail=detail)
    fault = _FAULT_BY_CODE.get(code) or fault_of_status(number(error, "status"), detail) or Fault.FAILED
    return Observation(State.ERROR, fault=fault, detail=detail)
