"""What `claude -p --output-format stream-json` is given, and what it prints."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from adapters.agents import loose
from adapters.agents.claude.records import api_error, blocks, describe_call, is_api_error, tokens_in
from adapters.agents.contract import Fault, Observation, State, Usage
from adapters.agents.loose import MISSHAPEN, Json
from adapters.agents.transcript import TEXT_LIMIT, failed_turn, text_of
from adapters.agents.turns import Turn
from adapters.tail import backwards
from adapters.text import one_line

Totals = tuple[int, int, int, float]


def rules_for(commands: Sequence[str]) -> list[str]:
    """Permission rules for these commands, also with further arguments."""
    escaped = [re.sub(r"([\\()])", r"\\\1", command.strip()) for command in commands]
    return [rule for command in escaped for rule in (f"Bash({command})", f"Bash({command} *)")]


def totals_so_far(transcript: Path | None) -> Totals:
    """A result counts from the conversation's beginning, which Claude Code carries over in this record."""
    for _, record in backwards(transcript, lambda line: b'"cost-state"' in line) if transcript else ():
        with contextlib.suppress(*MISSHAPEN):
            if record["type"] == "cost-state":
                return _totals(record["modelUsage"], record["totalCostUSD"])
    return 0, 0, 0, 0.0


def outcome(turn: Turn, before: Sequence[float], transcript: Path | None) -> Observation:
    result: Json = {}
    limit: Json | None = None
    error, answer = None, ""
    for event in turn.events():
        with contextlib.suppress(*MISSHAPEN):
            if event["type"] == "result":
                result = event
            elif event["type"] == "rate_limit_event":
                limit = event["rate_limit_info"]
            elif event["type"] == "assistant" and not event.get("parent_tool_use_id"):
                error = api_error(event, limit) if is_api_error(event) else None
                answer = answer if error else text_of(event["message"]["content"]) or answer
    if result and not result.get("is_error"):
        ending, answer = Observation(State.IDLE), loose.text(result, "result") or answer
    elif result.get("startup_failure_reason") == "resume_target_not_found" or "No conversation found" in turn.stderr:
        ending = Observation(State.ERROR, fault=Fault.SESSION_LOST, detail="Claude Code has lost the conversation")
    else:
        ending = error or failed_turn(turn, loose.text(result, "result"))
    usage = _usage(turn, result, before, transcript)
    return replace(ending, answer=answer[-TEXT_LIMIT:], usage=usage, denied=_denied(result))


def describe(event: Json) -> Iterator[str]:
    """The lines that show an event to a person."""
    match event:
        case {"type": "assistant"}:
            yield from filter(None, [text_of(event["message"]["content"])])
            yield from (f"▸ {describe_call(call['name'], call['input'])}" for call in blocks(event, "tool_use"))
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


def _denied(result: Json) -> str:
    with contextlib.suppress(*MISSHAPEN):
        denials = result["permission_denials"]
        calls = list(dict.fromkeys(describe_call(denial["tool_name"], denial["tool_input"]) for denial in denials))
        tool, arguments = denials[0]["tool_name"], denials[0]["tool_input"]
        rule = f"Bash({arguments['command'].split()[0]} *)" if tool == "Bash" else tool
        return (
            f"Claude Code was refused {', '.join(calls[:3])}. "
            f'To allow it, add a rule such as "{one_line(rule, 60)}" to agent.options.allowed_tools.'
        )
    return ""
