"""Reading what `claude -p --output-format stream-json` prints."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from adapters.agents.claude.jobs import listed_jobs
from adapters.agents.claude.permissions import explain_refusal
from adapters.agents.claude.records import api_error, blocks, describe_call, is_api_error
from adapters.agents.claude.totals import Totals, turn_usage
from adapters.agents.contract import Fault, Observation, State
from adapters.agents.support import lenient_json
from adapters.agents.support.lenient_json import SHAPE_ERRORS, Json
from adapters.agents.support.texts import with_line
from adapters.agents.support.transcript import TEXT_LIMIT, failed_turn, text_of
from adapters.agents.turns import Turn
from adapters.text import one_line


class _ClaudeOutput:
    """What a turn's events add up to."""

    def __init__(self, *, has_own_rules: bool) -> None:
        self._has_own_rules = has_own_rules
        self._rate_limit: Json | None = None
        self.result: Json = {}
        self.error: Observation | None = None
        self.last_message = ""
        self.denied = ""

    def apply(self, event: Json) -> None:
        if event["type"] == "result":
            self.result = event
            for denial in lenient_json.tables(event, "permission_denials"):
                self.denied = with_line(self.denied, explain_refusal(denial, has_own_rules=self._has_own_rules))
        elif event.get("subtype") == "init":  # a background job has ended, and Claude Code continues
            self.result = {}
        elif event["type"] == "rate_limit_event":
            self._rate_limit = event["rate_limit_info"]
        elif event["type"] == "assistant" and not event.get("parent_tool_use_id"):
            self._apply_message(event)

    def _apply_message(self, event: Json) -> None:
        if is_api_error(event):
            self.error = api_error(event, self._rate_limit)
        else:
            self.error = None
            self.last_message = text_of(event["message"]["content"]) or self.last_message

    @property
    def has_completed(self) -> bool:
        if not self.result:
            return False
        if not self.result.get("is_error"):
            return True
        # In plan mode and auto mode, an action that could not be checked marks a finished turn as an error.
        was_only_refused = bool(self.denied) and self.error is None
        return was_only_refused and self.result.get("terminal_reason") == "completed"


def outcome(turn: Turn, before: Totals, transcript: Path | None, *, has_own_rules: bool) -> Observation:
    output = _ClaudeOutput(has_own_rules=has_own_rules)
    for event in turn.events():
        with contextlib.suppress(*SHAPE_ERRORS):
            output.apply(event)

    result_text = lenient_json.text(output.result, "result")
    answer = output.last_message
    if output.has_completed:
        ending = Observation(State.IDLE)
        answer = result_text or answer
    elif _has_lost_conversation(turn, output.result):
        ending = Observation(State.ERROR, fault=Fault.SESSION_LOST, detail="Claude Code has lost the conversation")
    else:
        ending = output.error or failed_turn(turn, result_text)
    return replace(
        ending,
        answer=answer[-TEXT_LIMIT:],
        usage=turn_usage(turn, output.result, before, transcript),
        denied=output.denied,
        notice=_ended_jobs_notice(turn),
    )


def describe(event: Json) -> Iterator[str]:
    """The lines that show an event to a person."""
    match event:
        case {"type": "assistant"}:
            yield text_of(event["message"]["content"])
            for call in blocks(event, "tool_use"):
                yield f"▸ {one_line(describe_call(call['name'], call['input']))}"
        case {"type": "user"}:
            for result in blocks(event, "tool_result"):
                yield _describe_tool_result(result)
        case {"type": "system", "subtype": "api_retry"}:
            yield "… the request failed; Claude Code is trying again"


def _describe_tool_result(result: Json) -> str:
    text = one_line(text_of(result.get("content"))[:1000])
    if not text:
        return ""
    return f"  ✖ {text}" if result.get("is_error") else f"  {text}"


def _has_lost_conversation(turn: Turn, result: Json) -> bool:
    return result.get("startup_failure_reason") == "resume_target_not_found" or "No conversation found" in turn.stderr


def _ended_jobs_notice(turn: Turn) -> str:
    if not turn.jobs:
        return ""
    commands = _commands_by_job(turn)
    names = [commands.get(job.get("task_id")) or lenient_json.text(job, "description") for job in turn.jobs]
    notice = f"cw ended what Claude Code still ran in the background: {listed_jobs(names)}."
    if turn.ended_by == "lingering":
        notice += " To wait longer, raise agent.options.background_wait."
    return notice


def _commands_by_job(turn: Turn) -> dict[object, str]:
    by_call: dict[str, str] = {}
    by_job = {}
    for event in turn.events():
        with contextlib.suppress(*SHAPE_ERRORS):
            if event["type"] == "assistant":
                for call in blocks(event, "tool_use"):
                    by_call[call["id"]] = lenient_json.text(call, "input", "command")
            elif event.get("subtype") == "task_started":
                by_job[event["task_id"]] = by_call[event["tool_use_id"]]
    return by_job
