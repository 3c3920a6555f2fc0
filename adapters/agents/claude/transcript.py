"""Claude Code's transcript, `projects/<folder>/<id>.jsonl`."""

from __future__ import annotations

import contextlib
import re
from dataclasses import replace
from pathlib import Path

from adapters.agents.claude.records import api_error, blocks, describe_call, is_api_error, tokens_in
from adapters.agents.contract import Dispatch, Observation, State, Usage
from adapters.agents.support import lenient_json
from adapters.agents.support.lenient_json import MISSHAPEN, Json
from adapters.agents.support.transcript import TEXT_LIMIT, Transcript, epoch, tags_in, text_of
from adapters.tail import Tail, backwards, start_of_last

HEADLESS = "sdk-cli"
"""The `entrypoint` of `claude -p`."""

_WANTED = re.compile(rb'"type": ?"(?:user|assistant|system|queue-operation|queued_command|permission-mode)"')
_INTERRUPTION = "[Request interrupted by user"
_JOB_NEWS = "<task-notification>"
_HOOK_FEEDBACK = "Stop hook feedback:"
_LOCAL_COMMAND = ("<command-", "<local-command-", "<bash-")


def prompt_of(record: Json) -> str | None:
    """The text of a record that sets the agent to work."""
    with contextlib.suppress(*MISSHAPEN):
        if record["type"] != "user" or record.get("isSidechain") or blocks(record, "tool_result"):
            return None
        text = text_of(record["message"]["content"])
        if "turnOrigin" in record or text.startswith(_HOOK_FEEDBACK):
            return text
        # Older versions mark no turns.
        aside = record.get("isMeta") or record.get("isCompactSummary") or record.get("rowSource") == "local"
        return None if aside or text.startswith((_INTERRUPTION, *_LOCAL_COMMAND)) else text
    return None


class ClaudeTranscript(Transcript):
    def _begin(self) -> None:
        super()._begin()
        self.permission_mode = ""
        self.recorded_at = 0.0
        """When the newest record that was read was made."""
        self._now = Observation(State.IDLE)
        self._message: object = None
        self._calls: dict[str, str] = {}
        self._queue: list[str] = []
        self._tokens = _Tokens(self.since)
        self._jobs: set[str] = set()
        self._launched: set[str] = set()
        """The calls of this turn, any of which may have left a background job."""

    @classmethod
    def start(cls, path: Path) -> int:
        return start_of_last(path, lambda record: prompt_of(record) is not None, cls.wanted)

    @staticmethod
    def wanted(line: bytes) -> object:
        return _WANTED.search(line)

    @property
    def last_turn(self) -> Observation:
        # An open Claude Code writes down its cost only when it exits, so these are tokens alone.
        usage = self._tokens.usage(self.meter)
        return replace(self._now, usage=usage) if usage else self._now

    @property
    def awaits_a_job(self) -> bool:
        """This turn has begun a background job, and the records do not show that Claude Code has taken up its end."""
        return bool(self._jobs)

    @property
    def has_news_of_a_job(self) -> bool:
        """A background job has ended, and Claude Code takes that up as soon as it has stopped."""
        return _JOB_NEWS in self._queue

    @property
    def pending_call(self) -> str:
        return next(iter(self._calls.values()), "")

    def has_queued(self, dispatch: Dispatch) -> bool:
        return any(dispatch.tag in tags for tags in self._queue)

    def take(self, record: Json) -> None:
        if record.get("isSidechain"):
            return
        self.permission_mode = lenient_json.text(record, "permissionMode") or self.permission_mode
        match record:
            case {"type": "user"}:
                self._take_user(record)
            case {"type": "assistant"}:
                self._take_assistant(record)
            case {"type": "system", "subtype": "turn_duration"} if self._now.state is State.WORKING:
                self._now = replace(self._now, state=State.IDLE)
            case {"type": "system", "subtype": "informational", "content": str(text)}:
                if self._now.state is State.LIMITED:
                    self._now = replace(self._now, resumes_itself="continue automatically" in text)
            case {"type": "queue-operation", "operation": "enqueue"}:
                content = text_of(record.get("content"))
                entry = _JOB_NEWS if content.startswith(_JOB_NEWS) else " ".join(tags_in(content))
                self._queue = [*self._queue[-99:], entry]
            case {"type": "queue-operation", "operation": operation}:
                del self._queue[: None if operation == "popAll" else 1]
            case {"type": "attachment", "attachment": {"type": "queued_command", "prompt": prompt}}:
                self._note_prompt(text_of(prompt))
                self._note_ended_jobs(text_of(prompt))
        self.recorded_at = epoch(record["timestamp"])

    def _take_user(self, record: Json) -> None:
        if (prompt := prompt_of(record)) is not None:
            if prompt.startswith(_JOB_NEWS) and any(call in prompt for call in self._launched):
                self._note_ended_jobs(prompt)
                prompt = self._now.last_user_message  # it goes on with the work that this prompt began
            else:
                self._note_prompt(prompt)
                self._launched.clear()
                self._jobs.clear()
            self._now = Observation(State.WORKING, turn=str(record["uuid"]), last_user_message=prompt[:TEXT_LIMIT])
            self._calls.clear()
        elif text_of(record["message"]["content"]).startswith(_INTERRUPTION):
            self._now = replace(self._now, state=State.INTERRUPTED, detail="its owner interrupted the turn")
        for result in blocks(record, "tool_result"):
            self._calls.pop(result["tool_use_id"], None)
            if lenient_json.table(record, "toolUseResult").keys() & {"backgroundTaskId", "isAsync"}:
                self._jobs.add(result["tool_use_id"])

    def _note_ended_jobs(self, news: str) -> None:
        self._jobs = {call for call in self._jobs if call not in news}

    def _take_assistant(self, record: Json) -> None:
        message, now = record["message"], self._now
        if is_api_error(record):
            self._now = replace(api_error(record), turn=now.turn, last_user_message=now.last_user_message)
            return
        if message.get("model") == "<synthetic>":
            return
        # A message of several blocks is written as several records.
        earlier = now.answer if message.get("id") == self._message else ""
        self._message, text = message.get("id"), text_of(message["content"])
        ended = text and message.get("stop_reason") in ("end_turn", "stop_sequence", "refusal")
        self._now = Observation(
            State.IDLE if ended else State.WORKING,
            turn=now.turn or lenient_json.text(record, "uuid"),
            answer="\n".join(filter(None, [earlier, text]))[-TEXT_LIMIT:],
            last_user_message=now.last_user_message,
        )
        self._calls |= {call["id"]: describe_call(call["name"], call["input"]) for call in blocks(record, "tool_use")}
        self._launched.update(self._calls)
        self._tokens.take(record)


class SubagentTranscript:
    """`<id>/subagents/agent-*.jsonl`, of which only the tokens matter."""

    def __init__(self, path: Path, since: float) -> None:
        self._tail = Tail(path, wanted=lambda line: b'"usage"' in line)
        self._tokens = _Tokens(since)

    def usage(self) -> Usage | None:
        for record in self._tail.read():
            with contextlib.suppress(*MISSHAPEN):
                self._tokens.take(record)
        return self._tokens.usage(self._tail.path.stem)


class _Tokens:
    def __init__(self, since: float) -> None:
        self._since = since
        self._counted: tuple[object, tuple[int, int, int]] = None, (0, 0, 0)
        self._totals = (0, 0, 0)

    def usage(self, meter: str) -> Usage | None:
        return Usage(meter, *self._totals) if any(self._totals) else None

    def take(self, record: Json) -> None:
        """Each record of a message repeats that message's usage. A headless turn reports its own."""
        if record.get("entrypoint") == HEADLESS or epoch(record["timestamp"]) < self._since:
            return
        message, new = record["message"].get("id"), tokens_in(record["message"]["usage"])
        old = self._counted[1] if self._counted[0] == message else (0, 0, 0)
        fresh, cached, output = (total + a - b for total, a, b in zip(self._totals, new, old, strict=True))
        self._totals, self._counted = (fresh, cached, output), (message, new)


def owners_permission_mode(path: Path) -> str:
    """The mode in which its owner last used the conversation."""
    for _, record in backwards(path, lambda line: b'"permissionMode"' in line):
        if record.get("type") == "user" and record.get("entrypoint") != HEADLESS and "permissionMode" in record:
            return lenient_json.text(record, "permissionMode")
    return ""
