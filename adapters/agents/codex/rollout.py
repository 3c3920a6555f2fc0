"""Codex's transcript, `sessions/Y/M/D/rollout-<time>-<id>.jsonl`."""

from __future__ import annotations

import contextlib
import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

from adapters.agents.codex.errors import LimitWindow, failed_with
from adapters.agents.contract import Observation, State, Usage
from adapters.agents.support import lenient_json
from adapters.agents.support.lenient_json import SHAPE_ERRORS, Json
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
_PATH_SEARCH_CHARS = 4000
_MAX_QUESTIONS = 5
_MAX_REFUSALS = 20


@dataclass(frozen=True)
class PendingCall:
    description: str
    at: float
    question: bool
    escalated: bool
    """It asks for more rights than the sandbox gives."""


@dataclass(frozen=True)
class SandboxRefusal:
    command: str
    path: str
    """What it could not write, where its output says so."""


class Rollout(Transcript):
    def _reset(self) -> None:
        super()._reset()
        self.sandbox = ""
        self.refusals: list[SandboxRefusal] = []
        self._now = Observation(State.IDLE)
        self._turn: str | None = None
        self._calls: dict[str, PendingCall] = {}
        self._questions: list[str] = []
        self._usage: Usage | None = None
        self._windows: list[LimitWindow] = []

    @classmethod
    def start(cls, path: Path) -> int:
        """The start of the last turn that has the thread's token totals. A turn that failed at once has none."""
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

    def apply(self, record: Json) -> None:
        payload = record["payload"]
        if record.get("type") == "turn_context":
            self.sandbox = lenient_json.text(payload, "sandbox_policy", "type")
            return
        kind = payload["type"]
        if kind == "task_started":
            self._start_turn(str(payload["turn_id"]))
        elif kind == "token_count":
            self._apply_counts(payload)
        elif self._is_of_earlier_turn(payload):
            return
        else:
            self._apply_turn_event(kind, record)
        if self._now.turn is None and self._calls:  # the turn began before the first record that was read
            self._now = replace(self._now, state=State.WORKING)

    def _is_of_earlier_turn(self, payload: Json) -> bool:
        """A background command may report after the next turn has begun."""
        return bool(self._turn) and payload.get("turn_id", self._turn) != self._turn

    def _start_turn(self, turn: str) -> None:
        self._turn = turn
        self._now = Observation(State.WORKING, turn=turn)
        self._calls = {}
        self._questions = []
        self.refusals = []

    def _apply_turn_event(self, kind: str, record: Json) -> None:
        payload = record["payload"]
        if kind in ("task_complete", "turn_aborted"):
            self._end_turn(payload)
        elif kind == "item_completed":
            self._apply_item(payload["item"])
        elif kind.endswith("_call_output"):
            self._apply_call_output(payload)
        elif kind in ("function_call", "custom_tool_call"):
            self._calls[payload["call_id"]] = _pending_call(payload, epoch(record["timestamp"]))

    def _with_questions(self, answer: str) -> str:
        """A question that Codex asks during a turn is not part of its last message."""
        questions = [question for question in self._questions if question != answer]
        parts = [part for part in (*questions, answer) if part]
        return "\n\n".join(parts)[-TEXT_LIMIT:]

    def _apply_item(self, item: Json) -> None:
        if item["type"] == "UserMessage":
            self._apply_prompt(text_of(item["content"]))
        elif item["type"] == "HookPrompt":
            # Codex continues in the same turn, but for cw each stop ends one.
            self._apply_prompt(text_of(item["fragments"]))
            self._now = replace(self._now, turn=f"{self._turn}/{item['id']}", answer="")
            self._questions = []
        elif item["type"] == "AgentMessage" and item.get("questions"):
            self._questions = [*self._questions, text_of(item["content"])][-_MAX_QUESTIONS:]
        elif item["type"] == "AgentMessage":
            self._now = replace(self._now, answer=text_of(item["content"])[-TEXT_LIMIT:])

    def _apply_prompt(self, text: str) -> None:
        self._note_prompt(text)
        self._now = replace(self._now, last_user_message=text[:TEXT_LIMIT])

    def _apply_call_output(self, payload: Json) -> None:
        call = self._calls.pop(payload["call_id"], None)
        output = text_of(payload["output"])
        if call is None:
            return
        if call.question:
            self._note_prompt(output)  # a whip may have been given as the answer
        elif _was_refused(output):
            refusal = SandboxRefusal(call.description, _unwritable_path(output))
            self.refusals = [*self.refusals, refusal][-_MAX_REFUSALS:]

    def _apply_counts(self, payload: Json) -> None:
        if payload.get("info"):
            self._usage = usage_of(thread_of(self.path), payload["info"]["total_token_usage"])
        self._windows = _limit_windows(payload.get("rate_limits") or {})

    def _end_turn(self, payload: Json) -> None:
        self._calls = {}
        if payload["type"] == "turn_aborted":
            ending = Observation(State.INTERRUPTED, detail="its owner interrupted the turn")
        elif payload.get("error"):
            ending = failed_with(payload["error"], self._windows)
        else:
            ending = Observation(State.IDLE)
        answer = lenient_json.text(payload, "last_agent_message") or self._now.answer
        self._now = replace(
            ending,
            turn=self._now.turn or lenient_json.text(payload, "turn_id"),
            answer=self._with_questions(answer),
            last_user_message=self._now.last_user_message,
        )


def thread_of(rollout: Path) -> str:
    return rollout.stem[-36:]


def last_usage(rollout: Path) -> Usage | None:
    for _, record in backwards(rollout, lambda line: b'"token_count"' in line):
        with contextlib.suppress(*SHAPE_ERRORS):
            return usage_of(thread_of(rollout), record["payload"]["info"]["total_token_usage"])
    return None


def owner_left_it_read_only(rollout: Path) -> bool:
    """Whether the last turn that the owner began, and not cw, had the read-only sandbox."""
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
    uncached = max(0, int(totals["input_tokens"]) - cached)
    return Usage(thread, input_tokens=uncached, cached_tokens=cached, output_tokens=int(totals["output_tokens"]))


def _limit_windows(limits: Json) -> list[LimitWindow]:
    windows = []
    for name in ("primary", "secondary"):
        window = limits.get(name)
        if window and window.get("resets_at"):
            windows.append(LimitWindow(float(window["used_percent"]), float(window["resets_at"])))
    return windows


def _was_refused(output: str) -> bool:
    has_succeeded = "exited with code 0" in output[:300]
    return not has_succeeded and bool(_REFUSAL.search(output))


def _unwritable_path(output: str) -> str:
    found = _UNWRITABLE.search(output[-_PATH_SEARCH_CHARS:])
    return found[1] if found else ""


def _pending_call(call: Json, at: float) -> PendingCall:
    arguments = lenient_json.text(call.get("arguments") or call.get("input"))
    description = f"{call['name']}: {arguments}"
    with contextlib.suppress(*SHAPE_ERRORS, RecursionError):
        match json.loads(arguments):
            case {"questions": questions}:
                description = " ".join(question["question"] for question in questions)
            case {"cmd": str(command)}:
                description = command
    return PendingCall(
        description=whole_line(description),
        at=at,
        question=call["name"] == "request_user_input",
        escalated="require_escalated" in arguments,
    )
