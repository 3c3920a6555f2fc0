"""Connecting to the agent on duty, or to the next if it cannot be started."""

from __future__ import annotations

import asyncio
import time

from adapters.agents.contract import Agent, NoSession, Unavailable
from adapters.errors import Problem
from adapters.process.ending import end_family
from cw_tui.core.endings import Scope
from cw_tui.core.stops import Stop
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.reserve import fallback_folder
from cw_tui.engine.assignment.workplace import Workplace
from cw_tui.engine.worker.connection import Connector, Place
from cw_tui.engine.worker.fallback.lineup import FallbackMemory
from cw_tui.engine.worker.fallback.outages import Failure
from cw_tui.engine.worker.fallback.reserve import Reserve
from cw_tui.engine.worker.ledger_steps import LedgerSteps
from cw_tui.engine.worker.waits import Waits
from cw_tui.store.ledger import wire_id


async def connect_on_duty(
    reserve: Reserve, connector: Connector, steps: LedgerSteps, workplace: Workplace, waits: Waits
) -> Agent:
    assignment = waits.assignment
    while True:
        if not reserve.has_lost_its_fallback:
            try:
                return await _connect(reserve, connector, workplace, waits)
            except (Unavailable, Problem) as error:
                if not _is_outage(error, reserve, assignment):
                    raise
                reserve.note(Failure("program", str(error), time.time(), is_lasting=True))
        await _take_dispatch_back(steps)
        choice = reserve.choose()
        if choice is None:
            raise steps.give_up(Scope.WORKER, Stop.NEEDS_HUMAN, reserve.give_up())
        reserve.hand_to(choice.member)


async def _connect(reserve: Reserve, connector: Connector, workplace: Workplace, waits: Waits) -> Agent:
    assignment = waits.assignment
    member = reserve.on_duty
    if member.fallback is None:
        return await connector.connect(assignment, workplace, waits)
    place = Place(FallbackMemory(assignment, member.key), fallback_folder(assignment.state_dir, member.key))
    return await connector.connect_fallback(member.fallback, place, workplace, waits)


def _is_outage(error: Exception, reserve: Reserve, assignment: Assignment) -> bool:
    """An own agent that has never been started is more likely misnamed, and the owner is still there to fix that."""
    if reserve.on_duty.fallback:
        return True
    of_worker = assignment.spending.of_worker or assignment.spending
    has_run_before = of_worker.progress.round > 0 or assignment.progress.dispatch is not None
    cannot_start = isinstance(error, Unavailable) and not isinstance(error, NoSession)
    return assignment.is_supervised and has_run_before and cannot_start


async def _take_dispatch_back(steps: LedgerSteps) -> None:
    """From an agent that cannot be observed. A turn that an earlier engine launched may still be running."""
    entry = steps.open
    if entry is None:
        return
    await asyncio.to_thread(end_family, None, f"CW_DISPATCH={wire_id(entry)}")
    if entry["status"] == "accepted":  # the agent may have had it, so it must not get the same id again
        steps.mark_delivered(entry["channel"] or "", seen=True)
    if steps.running:
        steps.retry(None, "Its agent can no longer be reached.")
    if entry["kind"] == "mention":
        steps.unbook()
