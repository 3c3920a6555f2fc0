"""Claude Code's transcript, `projects/<folder>/<id>.jsonl`."""

from __future__ import annotations

import contextlib
import re
from dataclasses import replace
from pathlib import Path

from adapters.agents.claude.records import api_error, blocks, describe_call, is_api_error, message_usage
from adapters.agents.contract import Dispatch, Observation, State, Usage
from adapters.agents.support import lenient_json
from adapters.agents.support.lenient_json import SHAPE_ERRORS, Json
from adapters.agents.support.transcript import TEXT_LIMIT, Transcript, epoch, tags_in, text_of
from adapters.agents.support.usage import has_tokens, total_tokens
from adapters.tail import Tail, backwards, start_of_last

HEADLESS = "sdk-cli"
"""The `entrypoint` of `claude -p`."""

_WANTED = re.compile(rb'"type": ?"(?:user|assistant|system|queue-operation|queued_command|permission-mode)"')
_INTERRUPTION = "[Request interrupted by user"
_JOB_RESULT = "<task-notification>"
_HOOK_FEEDBACK = "Stop hook feedback:"
_LOCAL_COMMAND = ("<command-", "<local-command-", "<bash-")
_FINAL_STOP_REASONS = ("end_turn", "stop_sequence", "refusal")
_MAX_QUEUED = 100


def prompt_of(record: Json) -> str | None:
    """The text of a record that starts a turn. None for any other record."""
    with contextlib.suppress(*SHAPE_ERRORS):
        if record["type"] != "user" or record.get("isSidechain") or blocks(record, "tool_result"):
            return None
        text = text_of(record["message"]["content"])
        if _starts_a_turn(record, text):
            return text
    return None


def _starts_a_turn(record: Json, text: str) -> bool:
    if "turnOrigin" in record or text.startswith(_HOOK_FEEDBACK):
        return True
    # Older versions do not mark turns, so rule out the other records of the type "user".
    is_internal = record.get("isMeta") or record.get("isCompactSummary") or record.get("rowSource") == "local"
    return not is_internal and not text.startswith((_INTERRUPTION, *_LOCAL_COMMAND))


class ClaudeTranscript(Transcript):
    def _reset(self) -> None:
        super()._reset()
        self.permission_mode = ""
        self.recorded_at = 0.0
        """When the newest record that was read was made."""
        self._now = Observation(State.IDLE)
        self._message_id: object = None
        self._pending_calls: dict[str, str] = {}
        self._queue: list[str] = []
        """For each queued message, its tags, or `_JOB_RESULT`."""
        self._tokens = _TokenCounter(self.since)
        self._turn_calls: set[str] = set()
        """The ids of this turn's tool calls, any of which may have left a background job."""
        self._job_calls: set[str] = set()
        """Those whose background job has not been handled yet."""

    @classmethod
    def start(cls, path: Path) -> int:
        return start_of_last(path, lambda record: prompt_of(record) is not None, cls.wanted)

    @staticmethod
    def wanted(line: bytes) -> object:
        return _WANTED.search(line)

    @property
    def last_turn(self) -> Observation:
        # An open Claude Code records its cost only when it exits, so these are tokens alone.
        usage = self._tokens.usage(self.meter)
        return replace(self._now, usage=usage) if usage else self._now

    @property
    def awaits_a_job(self) -> bool:
        """This turn has started a background job, and no record shows yet that Claude Code has handled its end."""
        return bool(self._job_calls)

    @property
    def has_queued_job_result(self) -> bool:
        """A background job has ended, and Claude Code will handle that as soon as it has stopped."""
        return _JOB_RESULT in self._queue

    @property
    def pending_call(self) -> str:
        return next(iter(self._pending_calls.values()), "")

    def has_queued(self, dispatch: Dispatch) -> bool:
        return any(dispatch.tag in tags for tags in self._queue)

    def apply(self, record: Json) -> None:
        if record.get("isSidechain"):
            return
        self.permission_mode = lenient_json.text(record, "permissionMode") or self.permission_mode
        match record:
            case {"type": "user"}:
                self._apply_user(record)
            case {"type": "assistant"}:
                self._apply_assistant(record)
            case {"type": "system"}:
                self._apply_system(record)
            case {"type": "queue-operation", "operation": operation}:
                self._apply_queue_operation(operation, text_of(record.get("content")))
            case {"type": "attachment", "attachment": {"type": "queued_command", "prompt": prompt}}:
                self._note_prompt(text_of(prompt))
                self._note_ended_jobs(text_of(prompt))
        self.recorded_at = epoch(record["timestamp"])

    def _apply_system(self, record: Json) -> None:
        match record:
            case {"subtype": "turn_duration"} if self._now.state is State.WORKING:
                self._now = replace(self._now, state=State.IDLE)
            case {"subtype": "informational", "content": str(text)} if self._now.state is State.LIMITED:
                self._now = replace(self._now, resumes_itself="continue automatically" in text)

    def _apply_queue_operation(self, operation: object, content: str) -> None:
        if operation == "enqueue":
            entry = _JOB_RESULT if content.startswith(_JOB_RESULT) else " ".join(tags_in(content))
            self._queue = [*self._queue, entry][-_MAX_QUEUED:]
        elif operation == "popAll":
            self._queue = []
        else:
            self._queue = self._queue[1:]

    def _apply_user(self, record: Json) -> None:
        prompt = prompt_of(record)
        if prompt is not None:
            self._start_turn(record, prompt)
        elif text_of(record["message"]["content"]).startswith(_INTERRUPTION):
            self._now = replace(self._now, state=State.INTERRUPTED, detail="its owner interrupted the turn")
        for result in blocks(record, "tool_result"):
            self._pending_calls.pop(result["tool_use_id"], None)
            details = lenient_json.table(record, "toolUseResult")
            if "backgroundTaskId" in details or "isAsync" in details:
                self._job_calls.add(result["tool_use_id"])

    def _start_turn(self, record: Json, prompt: str) -> None:
        is_own_jobs_result = prompt.startswith(_JOB_RESULT) and any(call in prompt for call in self._turn_calls)
        if is_own_jobs_result:
            self._note_ended_jobs(prompt)
            prompt = self._now.last_user_message  # it continues the work that this prompt began
        else:
            self._note_prompt(prompt)
            self._turn_calls.clear()
            self._job_calls.clear()
        self._now = Observation(State.WORKING, turn=str(record["uuid"]), last_user_message=prompt[:TEXT_LIMIT])
        self._pending_calls.clear()

    def _note_ended_jobs(self, job_result: str) -> None:
        self._job_calls = {call for call in self._job_calls if call not in job_result}

    def _apply_assistant(self, record: Json) -> None:
        message = record["message"]
        if is_api_error(record):
            self._now = replace(api_error(record), turn=self._now.turn, last_user_message=self._now.last_user_message)
            return
        if message.get("model") == "<synthetic>":
            return
        text = text_of(message["content"])
        has_ended = text and message.get("stop_reason") in _FINAL_STOP_REASONS
        self._now = Observation(
            State.IDLE if has_ended else State.WORKING,
            turn=self._now.turn or lenient_json.text(record, "uuid"),
            answer=self._answer_with(text, message.get("id")),
            last_user_message=self._now.last_user_message,
        )
        self._message_id = message.get("id")
        calls = {call["id"]: describe_call(call["name"], call["input"]) for call in blocks(record, "tool_use")}
        self._pending_calls.update(calls)
        self._turn_calls.update(self._pending_calls)
        self._tokens.add(record)

    def _answer_with(self, text: str, message_id: object) -> str:
        """A message of several blocks is written as several records."""
        earlier = self._now.answer if message_id == self._message_id else ""
        parts = [part for part in (earlier, text) if part]
        return "\n".join(parts)[-TEXT_LIMIT:]


class SubagentTranscript:
    """`<id>/subagents/agent-*.jsonl`, of which only the tokens matter."""

    def __init__(self, path: Path, since: float) -> None:
        self._tail = Tail(path, wanted=lambda line: b'"usage"' in line)
        self._tokens = _TokenCounter(since)

    def usage(self) -> Usage | None:
        for record in self._tail.read():
            with contextlib.suppress(*SHAPE_ERRORS):
                self._tokens.add(record)
        return self._tokens.usage(self._tail.path.stem)


class _TokenCounter:
    """Each record of a message repeats that message's usage, so only the last of them counts."""

    def __init__(self, since: float) -> None:
        self._since = since
        self._earlier_messages: Usage | None = None
        self._last_message: Usage | None = None
        self._last_message_id: object = None

    def usage(self, meter: str) -> Usage | None:
        total = total_tokens(meter, [self._earlier_messages, self._last_message])
        return total if has_tokens(total) else None

    def add(self, record: Json) -> None:
        # A headless turn reports its own usage.
        if record.get("entrypoint") == HEADLESS or epoch(record["timestamp"]) < self._since:
            return
        message_id = record["message"].get("id")
        usage = message_usage(record["message"])
        if message_id != self._last_message_id:
            self._earlier_messages = self.usage(meter="")
        self._last_message = usage
        self._last_message_id = message_id


def owners_permission_mode(path: Path) -> str:
    """The mode in which its owner last used the conversation."""
    for _, record in backwards(path, lambda line: b'"permissionMode"' in line):
        is_owners_prompt = record.get("type") == "user" and record.get("entrypoint") != HEADLESS
        if is_owners_prompt and "permissionMode" in record:
            return lenient_json.text(record, "permissionMode")
    return ""
