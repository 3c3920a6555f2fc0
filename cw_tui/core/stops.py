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


_STOPS = {
    Stop.ABORTED: (130, "Ctrl+C or SIGTERM ended the engine.", ""),
    Stop.ERROR: (1, "Something failed that cw cannot mend.", "Mend the cause."),
    Stop.AGENT_GONE: (17, "The agent's conversation is not there.", "`cw sessions` lists those that are."),
    Stop.NEEDS_HUMAN: (15, "A person must decide or act.", "Settle what the reason names."),
    Stop.BLOCKED: (14, "The agent says that it is blocked.", "Remove the obstacle that it names."),
    Stop.STALLED: (13, "Several rounds changed nothing.", "Split the task, or whip the agent with a hint."),
    Stop.MAX_COST: (12, "The cost cap is reached.", "Raise `guard.max_cost_usd`."),
    Stop.MAX_WALL_CLOCK: (11, "The time limit is reached.", "Raise `guard.max_wall_clock`."),
    Stop.MAX_ROUNDS: (10, "All rounds are used.", "Allow more rounds."),
    Stop.STOPPED: (16, "The owner stopped the run.", ""),
    Stop.DONE: (0, "The work is done.", "Review the changes and commit them; cw never commits."),
}
BUDGET_STOPS = (Stop.MAX_ROUNDS, Stop.MAX_WALL_CLOCK, Stop.MAX_COST)


def next_step(advice: str, command: str | None) -> str:
    return f"{advice} `{command}` goes on from here.".strip() if command else advice


def overall(stops: Iterable[Stop]) -> Stop:
    return min(stops, key=list(Stop).index, default=Stop.DONE)
