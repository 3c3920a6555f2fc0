"""The tokens and the cost of one headless turn, worked out from Claude Code's totals for the whole conversation."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import NamedTuple

from adapters.agents.claude.records import message_usage
from adapters.agents.contract import Usage
from adapters.agents.support.lenient_json import SHAPE_ERRORS, Json
from adapters.agents.support.usage import has_tokens, total_tokens
from adapters.agents.turns import Turn
from adapters.tail import backwards


class Totals(NamedTuple):
    """Stored as a list in the agent's memory, so the order is fixed."""

    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0.0


def totals_so_far(transcript: Path | None) -> Totals:
    """From the record in which Claude Code carries its totals over to the conversation's next turn."""
    if transcript is None:
        return Totals()
    for _, record in backwards(transcript, lambda line: b'"cost-state"' in line):
        with contextlib.suppress(*SHAPE_ERRORS):
            if record["type"] == "cost-state":
                return _sum_of_models(record["modelUsage"], record["totalCostUSD"])
    return Totals()


def turn_usage(turn: Turn, result: Json, before: Totals, transcript: Path | None) -> Usage | None:
    """This turn's share alone, since the totals also include whatever the owner has done in the conversation."""
    try:
        after = _sum_of_models(result["modelUsage"], result["total_cost_usd"])
    except SHAPE_ERRORS:
        # A turn that is told to end prints no result, but still records its totals. One that is killed does not.
        after = totals_so_far(transcript)
        if after.output_tokens <= before.output_tokens:
            return _tokens_of_messages(turn)
    if turn.jobs:  # a subagent that cw ended kept spending after the result
        after = max(after, totals_so_far(transcript), key=lambda totals: totals.output_tokens)
    if after.output_tokens < before.output_tokens:  # it did not carry the earlier totals over
        before = Totals()
    return Usage(
        turn.id,
        input_tokens=max(0, after.input_tokens - before.input_tokens),
        cached_tokens=max(0, after.cached_tokens - before.cached_tokens),
        output_tokens=max(0, after.output_tokens - before.output_tokens),
        cost_usd=round(max(0, after.cost_usd - before.cost_usd), 8),
    )


def _sum_of_models(by_model: Json, cost: float) -> Totals:
    def total(field: str) -> int:
        return sum(int(usage.get(field) or 0) for usage in by_model.values())

    return Totals(
        input_tokens=total("inputTokens") + total("cacheCreationInputTokens"),
        cached_tokens=total("cacheReadInputTokens"),
        output_tokens=total("outputTokens"),
        cost_usd=float(cost),
    )


def _tokens_of_messages(turn: Turn) -> Usage | None:
    """Each event of a message repeats that message's usage."""
    by_message = {}
    for event in turn.events():
        with contextlib.suppress(*SHAPE_ERRORS):
            by_message[event["message"]["id"]] = message_usage(event["message"])
    usage = total_tokens(turn.id, by_message.values())
    return usage if has_tokens(usage) else None
