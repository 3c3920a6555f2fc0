"""What one assignment has spent, and the limits that hold it: its own, its worker's and the run's."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from cw_tui.core.endings import Ending, Scope
from cw_tui.core.guards import COST, TIME, TOKENS, USAGE_LIMITS, Limit, Limits, Spent
from cw_tui.core.stops import Stop
from cw_tui.engine.assignment.budget import Budget
from cw_tui.engine.assignment.clock import seconds_until
from cw_tui.engine.assignment.progress import Progress

_UNREPORTED = {
    COST: "A cost was not reported, so the cap can no longer be enforced. Set [prices].",
    TOKENS: "Tokens were not reported, so guard.max_tokens can no longer be enforced. Use another limit.",
}


@dataclass
class Spending:
    progress: Progress
    budget: Budget
    limits: Limits
    save: Callable[[], None]
    finish_by: str | None = None
    counted_from: Spent = field(default_factory=Spent)
    """What was spent before its limits began to count."""
    of_worker: Spending | None = None
    """For a task: that of all the tasks of its worker."""
    unreported: set[Limit] = field(default_factory=set)
    """The limits that can no longer be enforced, since an agent has left their measure out."""

    @property
    def total(self) -> Spent:
        """The clock is the run's."""
        progress = self.progress
        return Spent(progress.round, self.budget.spent.seconds, progress.cost_usd, progress.tokens)

    @property
    def spent(self) -> Spent:
        """What counts against its own limits."""
        return self.total.minus(self.counted_from)

    def book_rounds(self, rounds: int) -> None:
        """A negative number is a refund."""
        for account in self._accounts:
            account.progress.round += rounds
        self._book(Spent(rounds=rounds))

    def spend(self, cost_usd: float | None, tokens: int | None = None) -> None:
        """None is what is not known."""
        for account in self._accounts:
            account.progress.tokens += tokens or 0
            account.progress.cost_usd += cost_usd or 0
            account.progress.cost_unknown |= cost_usd is None
        if cost_usd is None:
            self.unreported.add(COST)
        if tokens is None:
            self.unreported.add(TOKENS)
        self._book(Spent(cost_usd=cost_usd or 0, tokens=tokens or 0))

    def has_limit(self, limit: Limit) -> bool:
        return limit in self.budget.limits or any(limit in account.limits for account in self._accounts)

    def is_reached(self, limit: Limit) -> bool:
        is_own_reached = any(account.limits.is_reached(limit, account.spent) for account in self._accounts)
        return is_own_reached or self.budget.is_reached(limit)

    def usage_limit_reached(self) -> Limit | None:
        """One that leaves nothing for a review either."""
        return next(filter(self.is_reached, USAGE_LIMITS), None)

    def shared_usage_limit_reached(self) -> Limit | None:
        """One that leaves nothing for a mention either."""
        return next(filter(self.budget.is_reached, USAGE_LIMITS), None)

    @property
    def own_seconds_left(self) -> float | None:
        """None without a time limit of its own."""
        left = [account.limits[TIME] - account.spent.seconds for account in self._accounts if TIME in account.limits]
        return min(left, default=None)

    @property
    def seconds_to_finish(self) -> float | None:
        """How long a wait may last without missing `finish_by`. None if there is none ahead."""
        finish_at = self.budget.finish_at(self.finish_by)
        return seconds_until(finish_at) if finish_at and time.time() < finish_at else None

    @property
    def is_past_finish(self) -> bool:
        finish_at = self.budget.finish_at(self.finish_by)
        return finish_at is not None and finish_at <= time.time()

    def limit_reached(self) -> Ending | None:
        return self._budget_ending() or self._finish_ending()

    def _finish_ending(self) -> Ending | None:
        if not self.is_past_finish:
            return None
        return Ending(Scope.RUN, Stop.FINISH_BY, f"It is past {self.finish_by}, so no more whips are sent.")

    def _budget_ending(self) -> Ending | None:
        for limit in filter(self.has_limit, self.unreported):
            return Ending(Scope.WORKER, limit.stop, _UNREPORTED[limit])
        shared = _ending_at(self.budget.limits, self.budget.spent, Scope.RUN)
        own = _ending_at(self.limits, self.spent, Scope.ASSIGNMENT)
        if self.of_worker is None:
            return shared or own
        # The night's rounds may be the sum of the tasks', and a task that has used its own is parked.
        return own or shared or _ending_at(self.of_worker.limits, self.of_worker.spent, Scope.WORKER)

    @property
    def _accounts(self) -> list[Spending]:
        return [self, self.of_worker] if self.of_worker else [self]

    def _book(self, spent: Spent) -> None:
        with self.budget.booking(spent):
            for account in self._accounts:
                account.save()


def _ending_at(limits: Limits, spent: Spent, scope: Scope) -> Ending | None:
    reached = limits.reached(spent)
    return Ending(scope, reached.limit.stop, reached.message) if reached else None
