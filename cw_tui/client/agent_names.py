"""Which of a run's agents the owner means."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from adapters.errors import Problem, UsageProblem
from cw_tui.store.status import Card, Status


def no_run_message(project: Path | str) -> str:
    return f"There has been no run in {project}. `cw run` starts one."


def agent_names(status: Status) -> list[str]:
    return [card["name"] for card in status["agents"]]


def require_agent(name: str, names: Collection[str]) -> None:
    if name not in names:
        raise UsageProblem(f'There is no agent "{name}". Choose from: {", ".join(names)}.')


def choose_card(status: Status, name: str | None) -> Card:
    """That of the named agent, else of the only one."""
    cards = {card["name"]: card for card in status["agents"]}
    if not cards:
        raise Problem(no_run_message(status["project"]))
    if name:
        require_agent(name, cards)
        return cards[name]
    if len(cards) > 1:
        raise UsageProblem(f"There are several agents. Choose with --name: {', '.join(cards)}.")
    return status["agents"][0]
