"""Booking the growth of an agent's running totals."""

from __future__ import annotations

from adapters.agents.contract import Usage
from cw_tui.core.cost import Tariff, tokens_of
from cw_tui.engine.assignment.assignment import Assignment

KEPT_METERS = 20


def tariff_of(assignment: Assignment) -> Tariff:
    return Tariff(**assignment.prices.model_dump())


def book_usage(assignment: Assignment, usage: Usage | None) -> None:
    """The first look only takes readings: what a conversation had used before is not this assignment's cost."""
    progress = assignment.progress
    is_first_look = progress.meters is None
    meters = progress.meters or {}
    progress.meters = meters
    if usage is None:
        return
    booked_tokens, booked_cost = meters.pop(usage.meter, (0, 0))
    booked_cost = booked_cost or 0
    new_tokens = max(0, tokens_of(usage) - booked_tokens)
    total_cost = tariff_of(assignment).cost_of(usage)
    if total_cost is None:
        new_cost = None
    else:
        new_cost = max(0, total_cost - booked_cost)
        total_cost = max(total_cost, booked_cost)
    meters[usage.meter] = (booked_tokens + new_tokens, total_cost)
    progress.meters = dict(list(meters.items())[-KEPT_METERS:])
    if not is_first_look and (new_tokens or new_cost):
        reports_only_cost = usage.cost_usd and not tokens_of(usage)
        assignment.spending.spend(new_cost, None if reports_only_cost else new_tokens)
