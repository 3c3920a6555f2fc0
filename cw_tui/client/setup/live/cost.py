"""What the live checks have used."""

from __future__ import annotations

from dataclasses import dataclass

from cw_tui.core.units import amount, money, span


@dataclass
class LiveCost:
    cost_usd: float = 0
    """Without what has no known price."""
    is_cost_complete: bool = True
    tokens: int = 0
    seconds: float = 0

    def spend(self, cost_usd: float | None, tokens: int | None) -> None:
        """None is what is not known."""
        self.cost_usd += cost_usd or 0
        self.is_cost_complete &= cost_usd is not None
        self.tokens += tokens or 0

    def add(self, other: LiveCost) -> None:
        self.spend(other.cost_usd, other.tokens)
        self.is_cost_complete &= other.is_cost_complete

    @property
    def has_spent(self) -> bool:
        return bool(self.cost_usd or self.tokens or not self.is_cost_complete)

    def __str__(self) -> str:
        if self.is_cost_complete:
            price = money(self.cost_usd)
        else:
            price = f"at least {money(self.cost_usd)}" if self.cost_usd else "cost unknown"
        tokens = f"{amount(self.tokens)} tokens" if self.tokens else "no tokens reported"
        return f"{price}, {tokens}, {span(round(self.seconds))}"
