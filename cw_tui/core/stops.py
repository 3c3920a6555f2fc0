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
    MAX_TOKENS = "max-tokens"
    MAX_WALL_CLOCK = "max-wall-clock"
    FINISH_BY = "finish-by"
    MAX_ROUNDS = "max-rounds"
    STOPPED = "stopped"
    DONE = "done"

    @property
    def exit_code(self) -> int:
        exit_code, _, _ = _STOPS[self]
        return exit_code

    @property
    def meaning(self) -> str:
        _, meaning, _ = _STOPS[self]
        return meaning

    @property
    def advice(self) -> str:
        _, _, advice = _STOPS[self]
        return advice

    @property
    def needs_owner(self) -> bool:
        return self not in (Stop.DONE, Stop.STOPPED, Stop.ABORTED)


_STOPS = {
    Stop.ABORTED: (130, "Ctrl+C or SIGTERM ended the engine.", ""),
    Stop.ERROR: (1, "Something failed that cw cannot fix.", "Fix that error; `cw doctor` checks the set-up."),
    Stop.AGENT_GONE: (17, "The agent's conversation is not there.", "`cw sessions` lists those that are."),
    Stop.NEEDS_HUMAN: (15, "A person must decide or act.", "Do what the message asks."),
    Stop.BLOCKED: (14, "The agent says that it is blocked.", "Remove the obstacle, or answer with `cw whip`."),
    Stop.STALLED: (13, "Several rounds changed nothing.", "Split the task, or give a hint with `cw whip`."),
    Stop.MAX_COST: (12, "The cost cap is reached.", "Raise `guard.max_cost_usd`."),
    Stop.MAX_TOKENS: (12, "The token limit is reached.", "Raise `guard.max_tokens`."),
    Stop.MAX_WALL_CLOCK: (11, "The time limit is reached.", "Raise `guard.max_wall_clock`."),
    Stop.FINISH_BY: (11, "The time of `guard.finish_by` or `--until` has come.", "What is unfinished is kept."),
    Stop.MAX_ROUNDS: (10, "All rounds are used.", "Allow more rounds."),
    Stop.STOPPED: (16, "The owner stopped the run.", ""),
    Stop.DONE: (0, "The work is done.", "Review the changes and commit them."),
}


def next_step(advice: str, command: str | None) -> str:
    if not command:
        return advice
    return f"{advice} `{command}` continues from here.".strip()


def overall(stops: Iterable[Stop]) -> Stop:
    return min(stops, key=list(Stop).index, default=Stop.DONE)
