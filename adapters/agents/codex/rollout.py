"""Codex's transcript, `sessions/Y/M/D/rollout-<time>-<id>.jsonl`."""

from __future__ import annotations

import contextlib
import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

from adapters.agents.contract import Fault, Observation, State, Usage
from adapters.agents.support import lenient_json
from adapters.agents.support.failures import fault_of_status
from adapters.agents.support.lenient_json import MISSHAPEN, Json
from adapters.agents.support.texts import whole_line
from adapters.agents.support.transcript import TEXT_LIMIT, Transcript, epoch, tags_in, text_of
from adapters.tail import backwards, start_of_last

TURN_EDGE = re.compile(rb'"type": ?"(?:task_started|task_complete|turn_aborted)"')
_WANTED = re.compile(
    TURN_EDGE.pattern
    + rb'|"type": ?"(?:turn_context|token_count|UserMessage|AgentMessage|HookPrompt|\w+_call|\w+_call_output)"'
)
_REFUSAL = re.compile(
    r"Rejected\(|rejected by user approval|blocked by .{0,20}sandbox|[Rr]ead-only file system|Operation not permitted"
)
_UNWRITABLE = re.compile(
    r"""(?m)^(?=.*(?:[Rr]ead-only file system|Operation not permitted)).*?[\s'"`‘](/[^\s'"`’:]+)"""
)
_SEARCHED = 4000
_ERROR_BODY = re.compile(r"^\s*[{\[<]|\bbad request\b|\binvalid.request", re.IGNORECASE)
_FAULTS = {
    "context_window_exceeded": Fault.CONTEXT_FULL,
    "unauthorized": Fault.ACCOUNT,
    "model_not_found": Fault.ACCOUNT,
    "usage_limit_exceeded": Fault.ACCOUNT,  # with no reset time, it is the account that is empty
    "api_key_spend_limit_exceeded": Fault.ACCOUNT,
    "project_spend_limit_exceeded": Fault.ACCOUNT,
    "organization_spend_limit_exceeded": Fault.ACCOUNT,
    "rate_limit_exceeded": Fault.PASSING,
    "server_overloaded": Fault.PASSING,
    "internal_server_error": Fault.PASSING,
    "flex_unavailable": Fault.PASSING,
    "http_connection_failed": Fault.PASSING,
    "response_stream_connection_failed": Fault.PASSING,
    "response_stream_disconnected": Fault.PASSING,
    "response_too_many_failed_attempts": Fault.PASSING,
}


@dataclass(frozen=True)
class PendingCall:
    description: str
    at: float
    question: bool
    escalated: bool


@dataclass(frozen=True)
class Refusal:
    command: str
    path: str
    """What it could not write, where its output says so."""


class Rollout(Transcript):
    def _begin(self) -> None:
        super()._begin()
        self.sandbox = ""
        self.refusals: list[Refusal] = []
        self._now = Observation(State.IDLE)
        self._turn: str | None = None
        self._calls: dict[str, PendingCall] = {}
        self._questions: list[str] = []
        self._usage: Usage | None = None
        self._windows: list[tuple[float, float]] = []

    @classmethod
    def start(cls, path: Path) -> int:
        """At the last turn that has the thread's totals, which a turn that failed at once does not."""
        has_totals = False

        def far_enough(record: Json) -> bool:
            nonlocal has_totals
            match record.get("payload"):
                case {"type": "token_count", "info": {}}:
                    has_totals = True
                case {"type": "task_started"}:
                    return has_totals
            return False

        return start_of_last(path, far_enough, cls.wanted)

    @staticmethod
    def wanted(line: bytes) -> object:
        return _WANTED.search(line, 0, 1000)

    @property
    def meter(self) -> str:
        return thread_of(self.path)

    @property
    def last_turn(self) -> Observation:
        return replace(self._now, usage=self._usage)

    @property
    def pending_call(self) -> PendingCall | None:
        return max(self._calls.values(), key=lambda call: (call.question, call.escalated), default=None)

    def take(self, record: Json) -> None:
        payload = record["payload"]
        if record.get("type") == "turn_context":
            self.sandbox = lenient_json.text(payload, "sandbox_policy", "type")
            return
        kind = payload["type"]
        if kind == "task_started":
            self._turn, self.refusals, self._questions, self._calls = str(payload["turn_id"]), [], [], {}
            self._now = Observation(State.WORKING, turn=self._turn)
        elif kind == "token_count":
            self._take_counts(payload)
        elif self._turn and payload.get("turn_id", self._turn) != self._turn:
            return  # a background command's news for an earlier turn
        elif kind in ("task_complete", "turn_aborted"):
            self._end_turn(payload)
        elif kind == "item_completed":
            self._take_item(payload["item"])
        elif kind.endswith("_call_output"):
            self._take_output(payload)
        elif kind in ("function_call", "custom_tool_call"):
            self._calls[payload["call_id"]] = _pending(payload, epoch(record["timestamp"]))
        if self._now.turn is None and self._calls:  # the turn began further back than was read
            self._now = replace(self._now, state=State.WORKING)

    def _with_questions(self, answer: str) -> str:
        """A question that Codex asks in passing is not part of its last message."""
        return "\n\n".join(filter(None, [*(text for text in self._questions if text != answer), answer]))[-TEXT_LIMIT:]

    def _take_item(self, item: Json) -> None:
        if item["type"] == "UserMessage":
            self._take_prompt(text_of(item["content"]))
        elif item["type"] == "HookPrompt":
            # Codex goes on in the same turn, but for cw each stop ends one.
            self._take_prompt(text_of(item["fragments"]))
            self._now, self._questions = replace(self._now, turn=f"{self._turn}/{item['id']}", answer=""), []
        elif item["type"] == "AgentMessage" and item.get("questions"):
            self._questions = [*self._questions[-4:], text_of(item["content"])]
        elif item["type"] == "AgentMessage":
            self._now = replace(self._now, answer=text_of(item["content"])[-TEXT_LIMIT:])

    def _take_prompt(self, text: str) -> None:
        self._note_prompt(text)
        self._now = replace(self._now, last_user_message=text[:TEXT_LIMIT])

    def _take_output(self, payload: Json) -> None:
        call, output = self._calls.pop(payload["call_id"], None), text_of(payload["output"])
        if call and call.question:
            self._note_prompt(output)
        elif call and "exited with code 0" not in output[:300] and _REFUSAL.search(output):
            path = _UNWRITABLE.search(output[-_SEARCHED:])
            self.refusals = [*self.refusals[-19:], Refusal(call.description, path[1] if path else "")]

    def _take_counts(self, payload: Json) -> None:
        if payload.get("info"):
            self._usage = usage_of(thread_of(self.path), payload["info"]["total_token_usage"])
        limits = payload.get("rate_limits") or {}
        windows = [window for name in ("primary", "secondary") if (window := limits.get(name))]
        self._windows = [(float(w["used_percent"]), float(w["resets_at"])) for w in windows if w.get("resets_at")]

    def _end_turn(self, payload: Json) -> None:
        now, self._calls = self._now, {}
        if payload["type"] == "turn_aborted":
            ending = Observation(State.INTERRUPTED, detail="its owner interrupted the turn")
        else:
            ending = self._failure(payload["error"]) if payload.get("error") else Observation(State.IDLE)
        self._now = replace(
            ending,
            turn=now.turn or lenient_json.text(payload, "turn_id"),
            answer=self._with_questions(lenient_json.text(payload, "last_agent_message") or now.answer),
            last_user_message=now.last_user_message,
        )

    def _failure(self, error: Json) -> Observation:
        kind, status, message = "", 0, ""
        with contextlib.suppress(*MISSHAPEN):
            message, kind = lenient_json.text(error, "message"), error["codex_error_info"]
            if isinstance(kind, dict):
                ((kind, details),) = kind.items()
                status = details["http_status_code"]
        detail = whole_line(message)
        if kind == "usage_limit_exceeded" and self._windows:
            # Of the windows that are used up, the one that resets last; else the fullest.
            _, until = max((min(used, 100), resets_at) for used, resets_at in self._windows)
            return Observation(State.LIMITED, until=until, detail=detail)
        # Codex has no name for a 400, and passes its body on as the message.
        if kind == "bad_request" or (kind == "other" and _ERROR_BODY.search(message)):
            status = 400
        by_name = Fault.ACCOUNT if status == 403 else _FAULTS.get(lenient_json.text(kind), Fault.FAILED)
        fault = fault_of_status(status, message) or by_name
        return Observation(State.ERROR, fault=fault, detail=detail)


def thread_of(rollout: Path) -> str:
    return rollout.stem[-36:]


def last_usage(rollout: Path) -> Usage | None:
    for _, record in backwards(rollout, lambda line: b'"token_count"' in line):
        with contextlib.suppress(*MISSHAPEN):
            return usage_of(thread_of(rollout), record["payload"]["info"]["total_token_usage"])
    return None


def owner_left_it_read_only(rollout: Path) -> bool:
    """Whether the last turn that its owner began had that sandbox."""
    is_owners = False
    for _, record in backwards(rollout, lambda line: b'"UserMessage"' in line or b'"turn_context"' in line):
        match record:
            case {"payload": {"item": {"type": "UserMessage", "content": content}}}:
                is_owners = not tags_in(text_of(content))
            case {"type": "turn_context"} if is_owners:
                return lenient_json.text(record, "payload", "sandbox_policy", "type") == "read-only"
    return False


def usage_of(thread: str, totals: Json) -> Usage:
    cached = int(totals.get("cached_input_tokens") or 0)
    return Usage(thread, max(0, int(totals["input_tokens"]) - cached), cached, int(totals["output_tokens"]))


def _pending(call: Json, at: float) -> PendingCall:
    arguments = lenient_json.text(call.get("arguments") or call.get("input"))
    description = f"{call['name']}: {arguments}"
    with contextlib.suppress(*MISSHAPEN, RecursionError):
        match json.loads(arguments):
            case {"questions": questions}:
                description = " ".join(question["question"] for question in questions)
            case {"cmd": str(command)}:
                description = command
    return PendingCall(
        whole_line(description), at, call["name"] == "request_user_input", "require_escalated" in arguments
    )
