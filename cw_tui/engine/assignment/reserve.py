"""What is stored about the agents in reserve. To rename a field, append a migration."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from cw_tui.core.outages import Cause
from cw_tui.engine.proof.stored import Stored

OWN_AGENT = ""
"""Its key, beside those of the fallbacks."""

_CHANGES_KEPT = 20

Meters = dict[str, tuple[int, float | None]]


def fallback_folder(assignment_dir: Path, key: str) -> Path:
    return assignment_dir / "fallback" / key


class Outage(Stored):
    """Why an agent cannot work, and when to try it again."""

    cause: Cause
    detail: str
    noted_at: float
    tries: int
    reset: float | None
    """Of a usage limit, if the agent has named it."""
    back_at: float
    """When it gets the work back from an agent that can do it."""
    retry_at: float | None
    """When it is tried if nobody else can work either. None if waiting is of no use."""
    is_told: bool = False
    """The owner has had a notice of it."""

    @property
    def needs_owner(self) -> bool:
        return self.retry_at is None


class Seat(Stored):
    """One agent's part in an assignment."""

    memory: dict[str, Any] = {}
    """A fallback's conversation. That of the own agent is `Assignment.conversation`."""
    meters: Meters | None = None
    """While another works."""
    left_in_round: int | None = None


class ReserveState(Stored):
    on_duty: str = OWN_AGENT
    seats: dict[str, Seat] = {}
    note: str = ""
    """For the agent on duty, until it has finished a turn."""
    own_agent_resumes_at: float | None = None
    """It is open in the owner's terminal, where it may continue by itself when its limit resets."""
    owners_request: str = ""
    """What the owner last asked of the conversation that is poked."""
    stalled: str | None = None
    """The agent under which the task has stalled."""
    changes: list[str] = []
    """Who took over from whom, and why."""

    def seat(self, key: str) -> Seat:
        return self.seats.setdefault(key, Seat())

    def record_change(self, round_number: int, what: str) -> None:
        self.changes = [*self.changes, f"Round {round_number}: {what}"][-_CHANGES_KEPT:]
