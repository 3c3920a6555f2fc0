"""Bringing a backlog in step with its file, and with what earlier runs have done of it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.listed import KnownTask, ListedTask, Stage, TaskList
from cw_tui.core.backlog.task import Task
from cw_tui.core.states.task import HAS_LANDED, IN_HAND, OPEN

_NOT_STARTED = ("waiting", "ready")


def known_tasks(backlog: Backlog) -> list[KnownTask]:
    return [_known(task, task.id) for task in backlog]


def known_from_earlier_run(tasks: Iterable[Task]) -> list[KnownTask]:
    return [_known(task, "") for task in Backlog(tasks)]


def follow_list(backlog: Backlog, task_list: TaskList, file: str) -> list[str]:
    """Returns a sentence for each task that was added, withdrawn or opened again."""
    entries = {entry.id: entry for entry in task_list.tasks}
    news = []
    for task in backlog:
        if task.is_listed:
            news += _withdraw_if_closed(backlog, task, entries.get(task.id))
    for position, entry in enumerate(task_list.tasks):
        news += _follow_entry(backlog, entry, position, file)
    follow_order(backlog, task_list)
    return news


def follow_order(backlog: Backlog, task_list: TaskList) -> None:
    """What is under way keeps its group. The tasks that would have joined it join each other, and wait for it."""
    groups: dict[str, list[ListedTask]] = {}
    for entry in task_list.tasks:
        groups.setdefault(entry.joined_to or entry.id, []).append(entry)
    for entries in groups.values():
        _follow_group(backlog, entries)
    backlog.settle()


def with_unread_edits(backlog: Backlog, task_list: TaskList) -> list[Task]:
    """A task that is in hand keeps the words that its agent was given."""
    edited = {entry.id: (entry.fingerprint, entry.command) for entry in task_list.tasks}
    in_hand = [task for task in backlog.in_state(*IN_HAND) if task.id in edited]
    return [task for task in in_hand if edited[task.id] != (task.fingerprint, task.command)]


def carry_over(backlog: Backlog, earlier: Iterable[Task], *, with_dropped: bool) -> None:
    """From another run: what has landed, and what the owner has given up."""
    present = {task.fingerprint: task for task in backlog}
    for old in earlier:
        if old.parts or not (old.state in HAS_LANDED or _was_given_up(old)):
            continue
        task = present.get(old.fingerprint)
        if task is None and old.state == "landed":
            id = backlog.free_id(old.id)
            task = replace(old, id=id, after=[], follows=None, is_listed=False, position=len(present))
            present[task.fingerprint] = task
            backlog.add(task)
        elif task and _is_outdated(task, old, with_dropped=with_dropped):
            backlog.dissolve_group(task)
            _take_outcome(task, old)
            backlog.changed.add(task)
    backlog.settle()


def _is_outdated(task: Task, old: Task, *, with_dropped: bool) -> bool:
    if task.state in _NOT_STARTED:
        return with_dropped or old.state in HAS_LANDED
    return task.state == "landed" or (task.state == "done" and old.state == "landed")


def _take_outcome(task: Task, old: Task) -> None:
    task.state = old.state
    task.is_withdrawn = False
    task.landing = old.landing
    task.attempt = old.attempt
    task.answers = old.answers
    task.approved = old.approved


def _known(task: Task, id: str) -> KnownTask:
    return KnownTask(id, task.title, task.text, task.fingerprint, task.file, task.place, _stage_of(task))


def _stage_of(task: Task) -> Stage:
    if task.state in ("merged", "done"):
        return Stage.CLOSED
    may_have_landed = task.state == "landing" and task.landing is not None  # its engine was killed just then
    if task.state == "landed" or may_have_landed or _was_given_up(task):
        return Stage.SETTLED
    has_begun = task.attempt is not None or task.follows is not None or task.state in IN_HAND
    return Stage.BEGUN if has_begun else Stage.WAITING


def _was_given_up(task: Task) -> bool:
    return task.state == "dropped" and not task.is_withdrawn


def _withdraw_if_closed(backlog: Backlog, task: Task, entry: ListedTask | None) -> list[str]:
    if entry is None:
        task.is_listed = False
        task.parts = []
        backlog.changed.add(task)
    if task.state not in OPEN or task.parts or (entry and entry.status == "open"):
        return []
    backlog.dissolve_group(task)
    is_ticked = entry is not None and entry.status == "done"
    backlog.advance(task, "tick" if is_ticked else "drop")
    task.is_withdrawn = True
    news = f"Task {task.id} is withdrawn: it was {'ticked' if is_ticked else 'removed'} in {task.file}."
    return [f"{news} `cw diff --task {task.id}` shows its work." if task.has_work else news]


def _follow_entry(backlog: Backlog, entry: ListedTask, position: int, file: str) -> list[str]:
    task = backlog.get(entry.id)
    news = []
    if task is None:
        task = Task(entry.id, entry.title, entry.text, entry.fingerprint, file)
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
    backlog.update(task, position=position, rank=entry.rank, is_listed=True)
    if task.state not in IN_HAND:
        backlog.update(task, title=entry.title, text=entry.text, command=entry.command)
        backlog.update(task, fingerprint=entry.fingerprint, place=list(entry.place))
    if task.attempt is None and task.landing is None:
        backlog.update(task, parts=list(entry.parts))
    return news


def _follow_group(backlog: Backlog, entries: list[ListedTask]) -> None:
    members = [(task, entry) for entry in entries if (task := backlog.get(entry.id))]
    first: Task | None = None
    under_way: list[str] = []
    for task, entry in members:
        if task.state in _NOT_STARTED:
            after = list(dict.fromkeys([*entry.after, *under_way]))
            backlog.update(task, after=after, joined_to=first.id if first else None)
            first = first or task
            continue
        keeps_order = task.state in IN_HAND or (task.state in HAS_LANDED and task.after)
        if not keeps_order:
            backlog.update(task, after=list(entry.after))
        if first is None:
            under_way.append(task.id)
