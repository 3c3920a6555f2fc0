"""What waits for the owner, with the commands that settle it. `cw inbox` and the report both show these."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cw_tui.core.backlog.answers import with_whole_reason
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.task import Doubts, Question, Task
from cw_tui.core.endings import Scope
from cw_tui.core.guards import BUDGET_STOPS
from cw_tui.core.stops import Stop
from cw_tui.core.units import join_nonempty
from cw_tui.store import assignments, history
from cw_tui.store.database import Store
from cw_tui.store.status import Card, Status


class Action(NamedTuple):
    command: str
    effect: str
    """Goes on from the command, as in "`cw drop 3` gives it up"."""


@dataclass(frozen=True)
class InboxItem:
    id: str
    """A task's id, or an agent's name."""
    kind: str
    title: str
    cause: str
    """In a sentence or two."""
    question: str
    actions: list[Action]
    diff: str = ""
    tasks: tuple[str, ...] = ()
    """The ids of the tasks that it is about: several for a joined group, and none for an agent."""
    changes: Sequence[str] = ()
    """What accepting would approve, a sentence for each."""
    answer: str = ""
    """What the agent wrote last."""

    @property
    def asked(self) -> str:
        """The question itself, uncut, and nothing else of the agent's answer."""
        cause = with_whole_reason(self.cause, self.answer)
        return join_nonempty("\n", cause, _as_list([change for change in self.changes if change not in cause]))

    @property
    def gist(self) -> str:
        """For one row."""
        return self.changes[0] if self.changes else self.cause

    @property
    def subject(self) -> str:
        if not self.tasks:
            return self.id
        return f"Task {self.id}" if len(self.tasks) == 1 else f"Tasks {', '.join(self.tasks)}"


WATCH = Action("cw status --watch", "opens the panel")


def task_items(backlog: Backlog) -> list[InboxItem]:
    """In the file's order."""
    groups: dict[str, list[Task]] = {}
    for task in backlog:
        if task.awaits_review:
            groups.setdefault(task.commit or task.id, []).append(task)
        elif task.state == "parked":
            groups.setdefault(task.joined_to or task.id, []).append(task)
    items = []
    for group in groups.values():
        first = backlog.first_of_group(group[0])
        ids = tuple(task.id for task in group)
        items.append(_parked_item(first, first.question, ids) if first.question else _review_item(first, ids))
    return items


def agent_items(store: Store, status: Status) -> list[InboxItem]:
    run = status["run"] or 0
    cards = [card for card in status["agents"] if card["stop_reason"] or status["engine"]["alive"]]
    if status["mode"] == "backlog" and status["stop_reason"] == Stop.DONE:  # the other workers have made up for it
        return []
    if status["mode"] == "backlog":
        return [_worker_item(card) for card in cards if card["needs_owner"] and _has_own_trouble(store, run, card)]
    return [_agent_item(store, run, card) for card in cards if card["needs_owner"] or card["weakened"]]


def as_argument(id: str) -> str:
    """A task's id may begin with a `#`, which keeps one that begins with a dash from being taken for a flag."""
    return shlex.quote(f"#{id}" if id.startswith("-") else id)


def _parked_item(task: Task, question: Question, ids: tuple[str, ...]) -> InboxItem:
    # `cw accept` approves the doubts, whatever the task was parked for.
    doubts = task.attempt.doubts if task.attempt else Doubts()
    unsaid = [sentence for sentence in doubts.sentences if sentence not in question.text]
    text = join_nonempty("\n\n", question.text, _as_list(unsaid))
    changes = doubts.sentences if question.kind == "weakened" else []
    actions = [*_ways_to_go_on(task, question), Action(f"cw drop {as_argument(task.id)}", "gives it up")]
    return InboxItem(
        task.id, question.kind, task.title, question.cause, text, actions, doubts.diff, ids, changes, question.answer
    )


def _ways_to_go_on(task: Task, question: Question) -> list[Action]:
    id = as_argument(task.id)
    answer = _answer(task.id, "continues it with your answer")
    if question.kind == "dependency":
        return [_answer(task.id, "has it go on without the dropped task")]
    if task.attempt and task.attempt.doubts.ignored_files:
        return [answer]
    if question.kind == "weakened":
        return [Action(f"cw accept {id}", "approves this change, and the task lands if it is green"), answer]
    if task.has_work:
        return [answer, Action(f"cw accept {id}", f"lands its work if that is green (`cw diff --task {id}`)")]
    if question.kind == "unchanged":
        return [Action(f"cw accept {id}", "counts it as landed, with no commit"), answer]
    return [answer]


def _review_item(task: Task, ids: tuple[str, ...]) -> InboxItem:
    landing = task.landing
    assert landing
    id = as_argument(task.id)
    cause = "It has landed, but changes a check: what an old test expects, or the settings."
    text = join_nonempty("\n\n", f"{cause}\n{_as_list(landing.review)}", landing.summary)
    actions = [
        Action(f"cw accept {id}", "approves this change"),
        _answer(task.id, "asks for a follow-up"),
        Action(f"cw drop {id}", "takes it off the branch"),
    ]
    return InboxItem(
        task.id, "review", task.title, cause, text, actions, landing.review_diff, ids, landing.review, landing.summary
    )


def _has_own_trouble(store: Store, run: int, card: Card) -> bool:
    """An idle worker's card repeats the run's ending, and a busy one's shows for a moment why its task is parked."""
    ending = assignments.load(store, run, card["assignment"], "ending")
    if not ending:
        return True
    scope, *_ = ending
    return bool(scope == Scope.WORKER)


def _worker_item(card: Card) -> InboxItem:
    question = join_nonempty(" ", card["detail"], card["advice"])
    return InboxItem(card["name"], "worker", card["title"], question, question, [_way_back_to(card)])


def _agent_item(store: Store, run: int, card: Card) -> InboxItem:
    last = history.last_round(store, run, card["assignment"])
    cause = join_nonempty(" ", card["detail"], card["advice"]) if card["needs_owner"] else ""
    unsaid = [change for change in card["weakened"] if change not in cause]
    answer = last["answer"].strip() if last else ""
    question = join_nonempty("\n\n", cause, _as_list(unsaid), answer)
    diff = last["diff"] if last and card["weakened"] else ""
    actions = _agent_actions(card)
    return InboxItem(
        card["name"], _kind_of(card), card["title"], cause, question, actions, diff, (), card["weakened"], answer
    )


def _kind_of(card: Card) -> str:
    if card["weakened"]:
        return "weakened"
    if card["stop_reason"] in BUDGET_STOPS:
        return "limit"
    if card["stop_reason"] in (Stop.BLOCKED, Stop.STALLED):
        return str(card["stop_reason"])
    is_undecided = card["stop_reason"] == Stop.NEEDS_HUMAN or card["state"] == "awaiting-decision"
    return "undecided" if is_undecided else "worker"


def _agent_actions(card: Card) -> list[Action]:
    actions = []
    if card["weakened"] or "`cw accept`" in card["advice"]:
        actions.append(Action(f"cw accept {shlex.quote(card['name'])}", "takes things as they are now"))
    if card["weakened"] or card["stop_reason"] in (Stop.BLOCKED, Stop.STALLED, Stop.NEEDS_HUMAN):
        actions.append(_answer(card["name"], "sends the agent your answer"))
    return [*actions, _way_back_to(card)]


def _way_back_to(card: Card) -> Action:
    return Action(card["goes_on_with"], "continues from here") if card["goes_on_with"] else WATCH


def _answer(id: str, effect: str) -> Action:
    return Action(f'cw answer {as_argument(id)} "TEXT"', effect)


def _as_list(sentences: list[str]) -> str:
    return "\n".join(f"- {sentence}" for sentence in sentences)
