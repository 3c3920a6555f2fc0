"""Why a run ends, with the exit code and the advice that go with each reason."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum


class Stop(StrEnum):
    """In the order in which they decide the exit code of a run with several agents."""

    ABORTED = "aborted"
    ERROR = "error"
    AGENT_GONE = "agent-gone"
    NEEDS_HUMAN = "needs-human"
    BLOCKED = "blocked"
    STALLED = "stalled"
    MAX_COST = "max-cost"
    MAX_WALL_CLOCK = "max-wall-clock"
    MAX_ROUNDS = "max-rounds"
    STOPPED = "stopped"
    DONE = "done"

    @property
    def exit_code(self) -> int:
        return _STOPS[self][0]

    @property
    def meaning(self) -> str:
        return _STOPS[self][1]

    @property
    def advice(self) -> str:
        return _STOPS[self][2]

    @property
    def needs_owner(self) -> bool:
        return self not in (Stop.DONE, Stop.STOPPED, Stop.ABORTED)


_GO_ON = "`cw run` goes on from here."
_STOPS = {
    Stop.ABORTED: (130, "Ctrl+C or SIGTERM ended the engine.", _GO_ON),
    Stop.ERROR: (1, "Something failed that cw cannot mend.", f"Mend the cause; {_GO_ON}"),
    Stop.AGENT_GONE: (17, "The agent's conversation is not there.", f"`cw sessions` lists them; {_GO_ON}"),
    Stop.NEEDS_HUMAN: (15, "A person must decide or act.", f"Settle what the reason names; {_GO_ON}"),
    Stop.BLOCKED: (14, "The agent says that it is blocked.", f"Remove the obstacle that it names; {_GO_ON}"),
    Stop.STALLED: (13, "Several rounds changed nothing.", f'Split the task, or give a hint: `cw whip "..."`. {_GO_ON}'),
    Stop.MAX_COST: (12, "The cost cap is reached.", f"Raise `guard.max_cost_usd`; {_GO_ON}"),
    Stop.MAX_WALL_CLOCK: (11, "The time limit is reached.", f"Raise `guard.max_wall_clock`; {_GO_ON}"),
    Stop.MAX_ROUNDS: (10, "All rounds are used.", "`cw run --max-rounds N`, with a higher N, goes on from here."),
    Stop.STOPPED: (16, "The owner stopped the run.", _GO_ON),
    Stop.DONE: (0, "The work is done.", "Review the changes and commit them; cw never commits."),
}


def overall(stops: Iterable[Stop]) -> Stop:
    return min(stops, key=list(Stop).index, default=Stop.DONE)
