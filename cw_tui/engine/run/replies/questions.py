"""The inbox as a phone shows it: what each item says, and what can settle it from there."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace

from cw_tui.core.backlog.answers import summary_of
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.task import Task
from cw_tui.core.guards import BUDGET_STOPS
from cw_tui.core.units import join_nonempty
from cw_tui.engine.output.inbox_items import InboxItem, agent_items, task_items
from cw_tui.store.database import Store
from cw_tui.store.status import Card, Status

# Of what the agent wrote besides its question. A public server takes only so many messages a day.
LONGEST_ANSWER = 10_000
_VERDICTS = {"done": "ends the work", "continue": "sends the next whip", "blocked": "stops the agent"}


@dataclass(frozen=True)
class OpenQuestion:
    item: InboxItem
    subject: str
    names: tuple[str, ...]
    """What a reply may call it, the shortest first."""
    buttons: dict[str, str]
    """What each does."""
    text_effect: str
    """What a typed answer does. Empty if it takes none."""
    digest: str
    """Changes with anything that the owner's decision rests on."""
    is_for_judge: bool = False

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def text(self) -> str:
        item = self.item
        rest = summary_of(item.answer, LONGEST_ANSWER)
        ways = [f'"{self.name} TEXT" {self.text_effect}.' if self.text_effect else ""]
        ways += [f"{verb.capitalize()} {effect}." for verb, effect in self.buttons.items()]
        parts = [item.title, item.asked, "" if rest in item.asked else rest, item.diff.rstrip()]
        return join_nonempty("\n\n", *parts, join_nonempty("\n", *ways))


def open_questions(store: Store, status: Status, backlog: Backlog | None) -> list[OpenQuestion]:
    of_agents = [_of_agent(item, status) for item in agent_items(store, status)]
    if backlog is None:
        return of_agents
    tasks = {task.id: task for task in backlog}
    return [*(_of_task(item, tasks[item.id], status) for item in task_items(backlog)), *of_agents]


def _of_task(item: InboxItem, task: Task, status: Status) -> OpenQuestion:
    effects = _effects(item)
    facts: list[object] = [task.fingerprint, len(task.answers), len(task.approved)]
    if task.attempt and task.state == "parked":
        # Accepting lands this work and approves these doubts, whatever the task was parked for.
        facts.append(task.attempt.commit)
        item = replace(item, changes=task.attempt.doubts.sentences)
    return OpenQuestion(
        item=item,
        subject=item.subject.replace("Task", "task", 1),
        names=(item.id, *item.tasks),
        buttons={verb: effects[verb] for verb in ("accept", "refuse", "drop") if verb in effects},
        text_effect=effects.get("answer", ""),
        digest=_digest(item, status, facts),
    )


def _of_agent(item: InboxItem, status: Status) -> OpenQuestion:
    card = next(card for card in status["agents"] if card["name"] == item.id)
    names = _names_of(card, status)
    if card["needs_owner"] and not card["stop_reason"]:
        item = replace(item, answer="")  # that of the round before
    # One that works on with an open question has a new round now and then, and still the same question.
    digest = _digest(item, status, [card["assignment"], card["round"] if card["needs_owner"] else None])
    if card["state"] == "awaiting-decision":
        return OpenQuestion(item, item.id, names, _VERDICTS, "is its next instruction", digest, is_for_judge=True)
    effects = _effects(item)
    buttons = {verb: effects[verb] for verb in ("accept", "refuse") if item.changes}
    if card["goes_on_with"] and card["stop_reason"] not in BUDGET_STOPS:
        buttons["continue"] = "tries again"
    return OpenQuestion(item, item.id, names, buttons, effects.get("answer", ""), digest)


def _names_of(card: Card, status: Status) -> tuple[str, ...]:
    """In a backlog the numbers are the tasks'."""
    number = str(status["agents"].index(card) + 1)
    is_number_taken = status["mode"] == "backlog" or any(other["name"] == number for other in status["agents"])
    return (card["name"],) if is_number_taken else (number, card["name"])


def _effects(item: InboxItem) -> dict[str, str]:
    """By the verbs of its commands. An effect may end with another command in brackets."""
    effects = {action.command.split()[1]: action.effect.partition(" (`cw")[0] for action in item.actions}
    if item.changes:
        effects["refuse"] = "tells the agent to undo the change"
    return effects


def _digest(item: InboxItem, status: Status, facts: list[object]) -> str:
    shown = [status["run"], item.id, item.kind, item.asked, list(item.changes), item.diff]
    return hashlib.sha256(ascii([shown, facts]).encode()).hexdigest()[:16]
