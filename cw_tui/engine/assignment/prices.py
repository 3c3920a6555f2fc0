"""A cost cap can be enforced only if each agent's cost is known."""

from __future__ import annotations

from typing import NamedTuple

from adapters.agents.contract import Agent
from adapters.errors import Problem
from cw_tui.core.cost import Tariff


class PriceKeys(NamedTuple):
    """The settings that would tell the cost."""

    for_tokens: str
    for_turn: str


def is_cost_known(agent: Agent, tariff: Tariff) -> bool:
    if agent.reports == "tokens":
        return tariff.prices_tokens
    return agent.reports == "cost" or tariff.turn is not None


def require_known_cost(
    agent: Agent, tariff: Tariff, name: str, keys: PriceKeys, cap: str = "guard.max_cost_usd"
) -> None:
    if is_cost_known(agent, tariff):
        return
    if agent.reports == "tokens":
        cause = f"{name} reports only tokens. Set {keys.for_tokens}"
    else:
        cause = f"{name} reports no usage. Set {keys.for_turn}"
    raise Problem(f"{cap} cannot be enforced: {cause}, or remove the cap.")


def require_known_tokens(agent: Agent, name: str) -> None:
    if agent.reports == "nothing":
        raise Problem(
            f"guard.max_tokens cannot be enforced: {name} reports no tokens. "
            "Use guard.max_rounds or guard.finish_by instead."
        )
