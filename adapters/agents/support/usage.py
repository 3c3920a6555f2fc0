"""Adding and subtracting token counts."""

from __future__ import annotations

from collections.abc import Iterable

from adapters.agents.contract import Usage


def total_tokens(meter: str, parts: Iterable[Usage | None]) -> Usage | None:
    """None if none of the parts is known."""
    known = [part for part in parts if part]
    if not known:
        return None
    return Usage(
        meter,
        input_tokens=sum(part.input_tokens for part in known),
        cached_tokens=sum(part.cached_tokens for part in known),
        output_tokens=sum(part.output_tokens for part in known),
    )


def tokens_since(before: Usage, now: Usage) -> Usage:
    """No count goes below 0. The meter and the cost are those of `now`."""
    return Usage(
        now.meter,
        input_tokens=max(0, now.input_tokens - before.input_tokens),
        cached_tokens=max(0, now.cached_tokens - before.cached_tokens),
        output_tokens=max(0, now.output_tokens - before.output_tokens),
        cost_usd=now.cost_usd,
    )


def has_tokens(usage: Usage | None) -> bool:
    return usage is not None and any((usage.input_tokens, usage.cached_tokens, usage.output_tokens))
