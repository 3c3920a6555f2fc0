"""What follows when a turn ends at a usage limit or in an error. Another attempt costs no round."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable

from adapters.agents.contract import Agent, Fault, Observation
from cw_tui.core.endings import Scope
from cw_tui.core.judging.markers import declaration
from cw_tui.core.stops import Stop
from cw_tui.core.units import counted
from cw_tui.core.wait_times import backoff
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.progress import Hold
from cw_tui.engine.worker.failures import CannotWork
from cw_tui.engine.worker.ledger_steps import LedgerSteps
from cw_tui.engine.worker.program_update import UPDATING, UpdateWait
from cw_tui.store.ledger import Entry

LIMIT_WITHOUT_RESET = 60
MOST_LIMITS_IN_A_ROW = 100


class Retries:
    """Its methods raise `CannotWork` or `Ended` where trying again is of no use."""

    def __init__(
        self,
        assignment: Assignment,
        agent: Agent,
        steps: LedgerSteps,
        update: UpdateWait,
        has_changed_files: Callable[[], Awaitable[bool]],
    ) -> None:
        self._has_changed_files = has_changed_files
        self._assignment = assignment
        self._agent = agent
        self._steps = steps
        self._update = update
        self._guard = assignment.settings.guard
        self._rejected_once: str | None = None

    def after_usage_limit(self, detail: str, reset: float | None) -> None:
        failures = self._assignment.progress.failures
        if failures >= MOST_LIMITS_IN_A_ROW:
            raise CannotWork("limit", f"The usage limit does not lift. {detail}")
        rest = backoff(self._guard.backoff if reset else LIMIT_WITHOUT_RESET, failures + 1)
        until = max(reset or 0, time.time() + rest)
        self._steps.retry(Hold(until=until, is_usage_limit=True, detail=detail), detail)

    async def after_error(self, entry: Entry, observation: Observation, detail: str) -> bool:
        """False if there is no other attempt, and what the turn left is to be judged as usual."""
        if observation.fault is Fault.PROGRAM_MISSING:
            self._wait_for_program(detail)
            return True
        self._assignment.journal.note("error", detail, fault=observation.fault)
        self._update.reset()
        match observation.fault:
            case Fault.ACCOUNT:
                raise CannotWork("account", detail)
            case Fault.PASSING:
                self._back_off(detail)
            case Fault.REJECTED if self._rejected_once != entry["id"]:
                self._rejected_once = entry["id"]
                self._retry_in(self._guard.backoff, f"Trying once more. {detail}", detail)
            case Fault.REJECTED | Fault.SESSION_LOST | Fault.CONTEXT_FULL:
                await self._replace_conversation(detail)
            case _:
                return await self._back_off_if_fruitless(entry, observation, detail)
        return True

    async def _back_off_if_fruitless(self, entry: Entry, observation: Observation, detail: str) -> bool:
        """Once the retries are used up, each failure is a round again, and the stall guard ends it."""
        progress = self._assignment.progress
        if not await self._was_fruitless(entry, observation):
            progress.fruitless_failures = 0
            return False
        if progress.fruitless_failures >= self._guard.max_retries:
            return False
        progress.fruitless_failures += 1
        self._retry_in(backoff(self._guard.backoff, progress.fruitless_failures), f"Backing off. {detail}", detail)
        return True

    async def _was_fruitless(self, entry: Entry, observation: Observation) -> bool:
        """A turn that took most of its time counts, or a hanging agent would get that time again and again."""
        gets_a_verdict = entry["round"] is not None and self._assignment.is_supervised
        limit = self._agent.turn_timeout
        took_long = bool(limit) and time.time() - (entry["accepted_at"] or 0) > limit / 2
        if not gets_a_verdict or took_long or declaration(observation.answer, [entry["text"]]):
            return False
        return not await self._has_changed_files()

    def _wait_for_program(self, detail: str) -> None:
        rest = self._update.seconds_to_next_try()
        if rest is None:
            raise CannotWork("program", detail)
        self._retry_in(rest, UPDATING, detail)
        self._assignment.progress.failures -= 1  # no model has refused anything

    def _back_off(self, detail: str) -> None:
        attempts = self._assignment.progress.failures + 1
        if attempts > self._guard.max_retries:
            cause = f"Still failing after {counted(attempts, 'attempt')}: {detail}"
            raise CannotWork("service", cause, Stop.ERROR)
        self._retry_in(backoff(self._guard.backoff, attempts), f"Backing off. {detail}", detail)

    async def _replace_conversation(self, detail: str) -> None:
        progress = self._assignment.progress
        was_just_replaced = progress.hand_over
        if was_just_replaced or not await self._agent.replace_session():
            raise self._steps.give_up(Scope.ASSIGNMENT, Stop.NEEDS_HUMAN, f"The conversation cannot continue: {detail}")
        progress.hand_over = True
        self._assignment.journal.note("guard", "A fresh conversation takes over, with a hand-over note.")
        self._steps.retry(None, detail)

    def _retry_in(self, seconds: float, shown: str, error: str) -> None:
        self._steps.retry(Hold(until=time.time() + seconds, is_usage_limit=False, detail=shown), error)
