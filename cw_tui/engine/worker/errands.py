"""Delivering a mention, or the owner's whip, while the assignment is not supervised. Neither gets a verdict."""

from __future__ import annotations

from adapters.agents.contract import Unavailable
from adapters.errors import Problem
from cw_tui.core.endings import Ended
from cw_tui.engine.worker.held_assignment import HeldAssignment
from cw_tui.store.ledger import Entry


def next_errand(held: HeldAssignment, *, with_owners_whips: bool) -> Entry | None:
    steps = held.steps
    owners_whip = steps.first_queued("owner") if with_owners_whips else None
    if owners_whip:
        return owners_whip
    if steps.open and steps.open["kind"] == "mention":
        return steps.open
    return None if held.waits.pause.is_on else steps.next_mention()


async def deliver_errand(held: HeldAssignment, entry: Entry) -> None:
    """A failure that cw can name fails only the errand."""
    try:
        await _deliver(held, entry)
    except (Ended, Unavailable, Problem, OSError) as error:
        held.assignment.journal.note("error", str(error))
        held.steps.give_up_errand(entry, str(error))
        await held.disconnect()


async def _deliver(held: HeldAssignment, entry: Entry) -> None:
    await held.until_free()
    dispatcher = await held.dispatcher()
    async with held.changing_files:
        if entry["kind"] == "owner":
            rounds = await held.rounds()
            await rounds.back_up_edits()
        if held.steps.book(entry):
            dispatcher.expect()
    await held.until_free()
