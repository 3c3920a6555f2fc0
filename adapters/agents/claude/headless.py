"""What `claude -p --output-format stream-json` is given, and what it prints."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from adapters.agents.claude.jobs import listed_jobs
from adapters.agents.claude.permissions import refusal
from adapters.agents.claude.records import api_error, blocks, describe_call, is_api_error, tokens_in
from adapters.agents.contract import Fault, Observation, State, Usage
from adapters.agents.support import lenient_json
from adapters.agents.support.lenient_json import MISSHAPEN, Json
from adapters.agents.support.texts import with_line
from adapters.agents.support.transcript import TEXT_LIMIT, failed_turn, text_of
from adapters.agents.turns import Turn
from adapters.tail import backwards
from adapters.text import one_line

Totals = tuple[int, int, int, float]


def totals_so_far(transcript: Path | None) -> Totals:
    """A result counts from the conversation's beginning, which Claude Code carries over in this record."""
    for _, record in backwards(transcript, lambda line: b'"cost-state"' in line) if transcript else ():
        with contextlib.suppress(*MISSHAPEN):
            if record["type"] == "cost-state":
                return _totals(record["modelUsage"], record["totalCostUSD"])
    return 0, 0, 0, 0.0


def outcome(turn: Turn, before: Sequence[float], transcript: Path | None, *, has_own_rules: bool) -> Observation:
    result: Json = {}
    limit: Json | None = None
    error, answer, denied = None, "", ""
    for event in turn.events():
        with contextlib.suppress(*MISSHAPEN):
            if event["type"] == "result":
                result = event
                for denial in lenient_json.tables(event, "permission_denials"):
                    denied = with_line(denied, refusal(denial, has_own_rules=has_own_rules))
            elif event.get("subtype") == "init":  # a background job has ended, and Claude Code goes on
                result = {}
            elif event["type"] == "rate_limit_event":
                limit = event["rate_limit_info"]
            elif event["type"] == "assistant" and not event.get("parent_tool_use_id"):
                error = api_error(event, limit) if is_api_error(event) else None
                answer = answer if error else text_of(event["message"]["content"]) or answer
    # In plan mode and auto mode, an action that could not be checked marks a finished turn as an error.
    only_refused = denied and not error and result.get("terminal_reason") == "completed"
    if result and (only_refused or not result.get("is_error")):
        ending, answer = Observation(State.IDLE), lenient_json.text(result, "result") or answer
    elif result.get("startup_failure_reason") == "resume_target_not_found" or "No conversation found" in turn.stderr:
        ending = Observation(State.ERROR, fault=Fault.SESSION_LOST, detail="Claude Code has lost the conversation")
    else:
        ending = error or failed_turn(turn, lenient_json.text(result, "result"))
    usage = _usage(turn, result, before, transcript)
    return replace(ending, answer=answer[-TEXT_LIMIT:], usage=usage, denied=denied, notice=_ended_jobs(turn))


def describe(event: Json) -> Iterator[str]:
    """The lines that show an event to a person."""
    match event:
        case {"type": "assistant"}:
            yield from filter(None, [text_of(event["message"]["content"])])
            yield from (
                f"▸ {one_line(describe_call(call['name'], call['input']))}" for call in blocks(event, "tool_use")
            )
        case {"type": "user"}:
            for result in blocks(event, "tool_result"):
                if text := one_line(text_of(result.get("content"))[:1000]):
                    yield f"  {'✖ ' if result.get('is_error') else ''}{text}"
        case {"type": "system", "subtype": "api_retry"}:
            yield "… the request failed; Claude Code is trying again"


def _totals(by_model: Json, cost: float) -> Totals:
    def total(*fields: str) -> int:
        return sum(int(usage.get(field) or 0) for usage in by_model.values() for field in fields)

    fresh = total("inputTokens", "cacheCreationInputTokens")
    return fresh, total("cacheReadInputTokens"), total("outputTokens"), float(cost)


def _usage(turn: Turn, result: Json, before: Sequence[float], transcript: Path | None) -> Usage | None:
    """This turn's share alone, since the totals also hold whatever the owner did in the conversation meanwhile."""
    try:
        totals = _totals(result["modelUsage"], result["total_cost_usd"])
    except MISSHAPEN:
        # A turn that is told to end prints no result, but still writes its totals down. One that is killed does not.
        if (totals := totals_so_far(transcript))[2] <= before[2]:
            return _tokens_alone(turn)
    if turn.jobs:  # a subagent that cw ended went on spending after the result
        totals = max(totals, totals_so_far(transcript), key=lambda each: each[2])
    if totals[2] < before[2]:  # it did not carry the earlier totals over
        before = (0, 0, 0, 0)
    fresh, cached, output, cost = (max(0, now - then) for now, then in zip(totals, before, strict=True))
    return Usage(turn.id, int(fresh), int(cached), int(output), round(cost, 8))


def _tokens_alone(turn: Turn) -> Usage | None:
    by_message = {}
    for event in turn.events():
        with contextlib.suppress(*MISSHAPEN):
            by_message[event["message"]["id"]] = tokens_in(event["message"]["usage"])
    fresh, cached, output = (sum(tokens[kind] for tokens in by_message.values()) for kind in range(3))
    return Usage(turn.id, fresh, cached, output) if fresh or cached or output else None


def _ended_jobs(turn: Turn) -> str:
    if not turn.jobs:
        return ""
    commands: dict[str, str] = {}
    by_job = {}
    for event in turn.events():
        with contextlib.suppress(*MISSHAPEN):
            if event["type"] == "assistant":
                commands |= {
                    call["id"]: lenient_json.text(call, "input", "command") for call in blocks(event, "tool_use")
                }
            elif event.get("subtype") == "task_started":
                by_job[event["task_id"]] = commands[event["tool_use_id"]]
    names = [by_job.get(job.get("task_id")) or lenient_json.text(job, "description") for job in turn.jobs]
    remedy = " To wait longer, raise agent.options.background_wait." if turn.ended_by == "lingering" else ""
    return f"cw ended what Claude Code still ran in the background: {listed_jobs(names)}.{remedy}"
