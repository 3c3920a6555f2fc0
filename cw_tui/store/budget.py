"""A run's budget: its columns, and its part of the status."""

import time
from typing import TypedDict


class BudgetColumns(TypedDict):
    rounds: int
    cost_usd: float
    worked_seconds: float
    working_since: float | None
    max_rounds: int | None
    max_seconds: float | None
    max_cost_usd: float | None
    tokens: int
    max_tokens: int | None
    opened_at: float | None
    """When the owner last started or continued the run, from which `guard.finish_by` counts."""
    finish_at: float | None


class BudgetStatus(TypedDict):
    rounds: int
    max_rounds: int | None
    seconds: float
    max_seconds: float | None
    clock_running: bool
    cost_usd: float | None
    """What is known of it; None if nothing is."""
    cost_is_partial: bool
    max_cost_usd: float | None
    tokens: int
    max_tokens: int | None
    finish_at: float | None
    """When `guard.finish_by` is due, while the run goes on."""


NO_BUDGET: BudgetStatus = {
    "rounds": 0,
    "max_rounds": None,
    "seconds": 0,
    "max_seconds": None,
    "clock_running": False,
    "cost_usd": None,
    "cost_is_partial": False,
    "max_cost_usd": None,
    "tokens": 0,
    "max_tokens": None,
    "finish_at": None,
}


def budget_status(run: BudgetColumns, *, alive: bool, is_partial: bool) -> BudgetStatus:
    since = run["working_since"] if alive else None
    unbooked_seconds = max(0, time.time() - since) if since else 0
    is_unknown = is_partial and not run["cost_usd"]
    return {
        "rounds": run["rounds"],
        "max_rounds": run["max_rounds"],
        "seconds": round(run["worked_seconds"] + unbooked_seconds, 1),
        "max_seconds": run["max_seconds"],
        "clock_running": since is not None,
        "cost_usd": None if is_unknown else round(run["cost_usd"], 6),
        "cost_is_partial": is_partial,
        "max_cost_usd": run["max_cost_usd"],
        "tokens": run["tokens"],
        "max_tokens": run["max_tokens"],
        "finish_at": run["finish_at"] if alive else None,
    }
