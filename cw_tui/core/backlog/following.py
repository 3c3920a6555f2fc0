"""Bringing a backlog in step with its file, and with what earlier runs have done of it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.listed import KnownTask, ListedTask, TaskList
from cw_tui.core.backlog.task import Task
from cw_tui.core.states.task import HAS_LANDED, IN_HAND, OPEN

_NOT_STARTED = ("waiting", "ready")


def known_tasks(backlog: Backlog, file: str) -> list[KnownTask]:
    """Every id is taken, but a task of another file matches none of this one."""
    known = []
    for task in backlog:
        is_ours = task.file == file
        words = task.words if is_ours else f"{task.file} {task.words}"
        known.append(KnownTask(task.id, task.title if is_ours else words, words, _has_begun(task)))
    return known


def follow_list(backlog: Backlog, task_list: TaskList, file: str) -> list[str]:
    """Returns a sentence for each task that was added, withdrawn or opened again."""
    entries = {entry.id: entry for entry in task_list.tasks}
    news = []
    for task in backlog:
        if task.is_listed:
            news += _withdraw_if_closed(backlog, task, entries.get(task.id))
    for position, entry in enumerate(task_list.tasks):
        news += _follow_entry(backlog, entry, position, file)
    for entry in task_list.tasks:
        _follow_order(backlog, entry)
    backlog.settle()
    return news


def carry_over(backlog: Backlog, earlier: Iterable[Task], *, with_dropped: bool) -> None:
    """Into a new run: what has landed, and what the owner has given up."""
    present = {(task.file, task.words): task for task in backlog}
    for old in earlier:
        was_given_up = with_dropped and old.state == "dropped" and not old.is_withdrawn
        if old.parts or not (old.state in HAS_LANDED or was_given_up):
            continue
        task = present.get((old.file, old.words))
        if task is None and old.state == "landed":
            id = backlog.free_id(old.id)
            task = replace(old, id=id, after=[], follows=None, is_listed=False, position=len(present))
            present[task.file, task.words] = task
            backlog.add(task)
        elif task and (task.state in _NOT_STARTED or (task.state == "done" and old.state == "landed")):
            _dissolve_group(backlog, task)
            _take_outcome(task, old)
    backlog.settle()


def _take_outcome(task: Task, old: Task) -> None:
    task.state = old.state
    task.is_withdrawn = False
    task.landing = old.landing
    task.attempt = old.attempt
    task.answers = old.answers
    task.approved = old.approved


def _has_begun(task: Task) -> bool:
    was_given_up = task.state == "dropped" and not task.is_withdrawn
    is_under_way = task.state in (*IN_HAND, *HAS_LANDED)
    return task.attempt is not None or task.follows is not None or is_under_way or was_given_up


def _withdraw_if_closed(backlog: Backlog, task: Task, entry: ListedTask | None) -> list[str]:
    if entry is None:
        task.is_listed = False
        task.parts = []
        backlog.changed.add(task)
    if task.state not in OPEN or task.parts or (entry and entry.status == "open"):
        return []
    _dissolve_group(backlog, task)
    is_ticked = entry is not None and entry.status == "done"
    backlog.advance(task, "tick" if is_ticked else "drop")
    task.is_withdrawn = True
    return [f"Task {task.id} is withdrawn: it was {'ticked' if is_ticked else 'removed'} in {task.file}."]


def _dissolve_group(backlog: Backlog, task: Task) -> None:
    """The others start again, in whatever group the file now gives them."""
    group = backlog.group_of(task)
    if len(group) == 1:
        return
    if task.state in IN_HAND:
        backlog.advance(task, "release")
    elif task.state == "parked":
        backlog.advance(task, "reopen")
    for member in group:
        member.joined_to = None
    backlog.changed.update(group)


def _follow_entry(backlog: Backlog, entry: ListedTask, position: int, file: str) -> list[str]:
    task = backlog.get(entry.id)
    news = []
    if task is None:
        task = Task(entry.id, entry.title, entry.text, entry.words, file)
        backlog.add(task)
        if entry.status == "open":
            news.append(f"Task {task.id} is added: {task.title}")
        else:
            backlog.advance(task, "tick" if entry.status == "done" else "drop")
            task.is_withdrawn = True
    elif task.is_withdrawn and entry.status == "open" and task.state in ("done", "dropped"):
        backlog.advance(task, "reopen")
        task.is_withdrawn = False
        news.append(f"Task {task.id} is open again.")
    backlog.update(task, position=position, rank=entry.rank, words=entry.words, is_listed=True)
    if not _has_begun(task):
        backlog.update(task, title=entry.title, text=entry.text, command=entry.command, parts=list(entry.parts))
    return news


def _follow_order(backlog: Backlog, entry: ListedTask) -> None:
    """What is under way keeps its group. A task that would have joined it waits for it instead."""
    task = backlog.get(entry.id)
    if task is None or task.state in IN_HAND or (task.state in HAS_LANDED and task.after):
        return
    after = list(entry.after)
    first = backlog.get(entry.joined_to or "")
    if task.state in _NOT_STARTED:
        can_join = first is not None and first.state in _NOT_STARTED
        backlog.update(task, joined_to=entry.joined_to if can_join else None)
        if first and not can_join and first.id not in after:
            after.append(first.id)
    backlog.update(task, after=after)
