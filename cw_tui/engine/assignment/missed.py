"""Gathering from an assignment's records what a conversation has missed."""

from __future__ import annotations

from cw_tui.core.hand_over import Missed
from cw_tui.core.masking.mask import Mask
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.store import history, ledger

_ROUNDS_READ = 50


def missed_since(first_round: int, assignment: Assignment, mask: Mask) -> Missed:
    """Round 0 has what the conversation said before the job began, which only a poke is about."""
    if assignment.kind != "poke":
        first_round = max(first_round, 1)
    recent = history.rounds(assignment.store, assignment.run, assignment.key, _ROUNDS_READ)
    rounds = [record for record in recent if record["number"] >= first_round]
    return Missed(
        files=sorted({path for record in rounds for path in record.get("files", [])}),
        owners_messages=[mask(text) for text in _owners_messages(first_round, assignment)],
        last_answer=rounds[-1]["answer"] if rounds else "",
    )


def _owners_messages(first_round: int, assignment: Assignment) -> list[str]:
    request = assignment.progress.reserve.owners_request
    messages = [request] if request and first_round == 0 else []
    for entry in ledger.recent(assignment.store, assignment.worker):
        is_of_this_job = (entry["run"], entry["assignment"]) == (assignment.run, assignment.key)
        was_answered = entry["kind"] == "owner" and entry["status"] == "completed"
        if is_of_this_job and was_answered and (entry["round"] or 0) >= first_round:
            messages.append(entry["text"])
    return messages
