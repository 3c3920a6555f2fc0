"""What an agent's tokens cost."""

from __future__ import annotations

from dataclasses import dataclass

from adapters.agents.contract import Usage

MILLION = 1_000_000


@dataclass(frozen=True)
class Tariff:
    """USD for a million tokens, or for one turn."""

    input: float | None = None
    cached: float | None = None
    output: float | None = None
    turn: float | None = None

    @property
    def prices_tokens(self) -> bool:
        return self.input is not None and self.output is not None

    def cost_of(self, usage: Usage) -> float | None:
        """None is unknown, which is never booked as 0."""
        if usage.cost_usd is not None:
            return usage.cost_usd
        if self.input is None or self.output is None:
            return None
        cached = self.input if self.cached is None else self.cached
        total = usage.input_tokens * self.input + usage.cached_tokens * cached + usage.output_tokens * self.output
        return total / MILLION


def tokens_of(usage: Usage) -> int:
    return usage.input_tokens + usage.cached_tokens + usage.output_tokens
