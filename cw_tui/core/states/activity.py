"""What a worker is doing, as its owner sees it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, Protocol

from adapters.agents.contract import State
from cw_tui.core.endings import Ending
from cw_tui.core.states.assignment import SUPERVISED, AssignmentState
from cw_tui.core.stops import Stop

Phase = Literal["starting", "verifying", "paused", "waiting", "awaiting-decision", "done", "stopped"]
MID_TURN = (State.WORKING, State.AWAITING_APPROVAL, State.AWAITING_INPUT)


@dataclass(frozen=True)
class Activity:
    state: State | Phase
    detail: str = ""
    advice: str = ""
    """Set if it needs the owner."""
    until: float | None = None
    uses_time: bool = True
    """Whether it counts against the time limit."""

    @property
    def is_work(self) -> bool:
        return self.state in (State.WORKING, "verifying")


class ActivityDisplay(Protocol):
    def show(self, activity: Activity) -> None: ...

    def alert(self, activity: Activity) -> None:
        """Shows an activity that needs the owner, who is notified once."""


def activity_at_rest(state: AssignmentState, ending: Ending | None) -> Activity:
    """Of a worker that has nothing else to show."""
    if ending:
        phase: Phase = "done" if ending.stop is Stop.DONE else "stopped"
        return Activity(phase, ending.detail, ending.advice or ending.stop.advice, uses_time=False)
    if state == "taking tasks":
        return Activity("waiting", "It has no task.", uses_time=False)
    if state in SUPERVISED:
        return Activity("starting")
    return Activity(State.IDLE)
