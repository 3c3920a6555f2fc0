"""The rows of the task board, in plain words: the same for a backlog's tasks and a plan's."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from cw_tui.core.states.task import FINISHED, HAS_LANDED, IN_HAND
from cw_tui.core.units import counted, join_nonempty, listed, money

if TYPE_CHECKING:
    from cw_tui.core.backlog.backlog import Backlog
    from cw_tui.core.backlog.task import Task
    from cw_tui.core.plan.plan import Plan
    from cw_tui.engine.output.inbox_items import InboxItem

IDS_NAMED = 3
# What a task waits for the owner with, by the kind of its inbox item.
NEEDS = {"blocked": "asks", "limit": "at limit", "weakened": "changes", "dependency": "stranded", "worker": "failed"}
_ORDER = ("needs you", "working", "landing", "ready", "waiting", "finished", "dropped")
_ORDINALS = {2: "second", 3: "third", 4: "fourth", 5: "fifth"}


class TaskRow(NamedTuple):
    id: str
    title: str
    group: str
    """One of `_ORDER`."""
    state: str
    note: str = ""
    added: int = 0
    removed: int = 0


def place_in_queue(place: int) -> str:
    if place == 1:
        return "next"
    return f"{_ORDINALS[place]} in the queue" if place in _ORDINALS else f"number {place} in the queue"


def need_of(item: InboxItem) -> str:
    return NEEDS.get(item.kind, item.kind)


def backlog_rows(tasks: Backlog, question_of: Mapping[str, InboxItem], *, is_running: bool) -> list[TaskRow]:
    """Those that need the owner first, then those under way, the queue, and what is finished."""
    places = {task.id: place for place, task in enumerate(tasks.ready(), 1)}
    rows = []
    for task in tasks:
        if task.id in question_of:
            rows.append(_row_of_question(task, question_of[task.id]))
        elif task.state in IN_HAND and not is_running:
            rows.append(TaskRow(task.id, task.title, "ready", "stopped", "goes on with the run"))
        elif not task.parts:
            rows.append(_row_of_task(tasks, task, places.get(task.id)))
    return sorted(rows, key=lambda row: (_ORDER.index(row.group), places.get(row.id, len(places) + 1)))


def plan_rows(plan: Plan, grades: Mapping[str, str], worker: str) -> list[TaskRow]:
    """In the plan's order, which is the queue. `worker` is empty unless an agent is at work on it."""
    rows = []
    place = 0 if worker else 1
    for number, task in enumerate(plan.tasks, 1):
        title = "› " * task.depth + task.text
        if task.done:
            rows.append(TaskRow(str(number), title, "finished", grades.get(task.text, "ticked")))
            continue
        if place:
            rows.append(TaskRow(str(number), title, "ready", "open", place_in_queue(place)))
        else:
            rows.append(TaskRow(str(number), title, "working", "working", worker))
        place += 1
    return rows


def unfinished_before(tasks: Backlog, task: Task) -> list[Task]:
    return [other for other in tasks.waited_for([task]) if other.state not in FINISHED]


def _row_of_question(task: Task, item: InboxItem) -> TaskRow:
    return TaskRow(task.id, task.title, "needs you", need_of(item), item.gist)


def _row_of_task(tasks: Backlog, task: Task, place: int | None) -> TaskRow:
    if task.state in FINISHED:
        return _finished_row(task)
    return TaskRow(task.id, task.title, task.state, task.state, _open_note(tasks, task, place))


def _finished_row(task: Task) -> TaskRow:
    if task.state not in HAS_LANDED:
        return TaskRow(task.id, task.title, "finished", "ticked")
    attempt = task.attempt
    rounds = counted(attempt.rounds, "round") if attempt else ""
    cost = money(attempt.cost_usd) if attempt and attempt.cost_usd else ""
    note = join_nonempty(" · ", rounds, cost, "merged" if task.state == "merged" else "")
    row = TaskRow(task.id, task.title, "finished", task.grade or "landed", note)
    return row._replace(added=task.size["added"], removed=task.size["removed"]) if task.size else row


def _open_note(tasks: Backlog, task: Task, place: int | None) -> str:
    if task.joined_to:
        return f"joined to #{task.joined_to}"
    if task.state in IN_HAND and task.attempt:
        return task.attempt.worker
    if task.state == "waiting":
        ids = [f"#{other.id}" for other in unfinished_before(tasks, task)]
        return f"for {listed(ids, IDS_NAMED, ', ')}" if ids else ""
    return place_in_queue(place) if place else ""
