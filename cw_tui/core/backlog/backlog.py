"""The tasks of one backlog run, and which of them can move."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from cw_tui.core.backlog.task import Attempt, Landing, Question, Task
from cw_tui.core.states.table import step
from cw_tui.core.states.task import FINISHED, HAS_LANDED, IN_HAND, OPEN, TASK, TaskEvent, TaskState
from cw_tui.core.units import shortened


class Backlog:
    """The tasks of a joined group change their state together. The first of them has the attempt and the question."""

    def __init__(self, tasks: Iterable[Task] = ()) -> None:
        self._by_id = {task.id: task for task in tasks}
        self.changed: set[Task] = set()
        """Since they were last stored."""

    def __iter__(self) -> Iterator[Task]:
        """In the file's order."""
        return iter(sorted(self._by_id.values(), key=lambda task: (task.position, task.id)))

    def get(self, id: str) -> Task | None:
        return self._by_id.get(id)

    def add(self, task: Task) -> None:
        self._by_id[task.id] = task
        self.changed.add(task)

    def update(self, task: Task, **fields: object) -> None:
        for name, value in fields.items():
            if getattr(task, name) != value:
                setattr(task, name, value)
                self.changed.add(task)

    def free_id(self, wanted: str) -> str:
        number = 1
        id = wanted
        while id in self._by_id:
            number += 1
            id = f"{wanted}-{number}"
        return id

    def first_of_group(self, task: Task) -> Task:
        return self._by_id.get(task.joined_to or task.id, task)

    def group_of(self, task: Task) -> list[Task]:
        first = self.first_of_group(task)
        joined = [other for other in self._by_id.values() if other.joined_to == first.id]
        return [first, *sorted(joined, key=lambda other: other.position)]

    def open_commands(self) -> list[str]:
        """The `verify:` lines of the tasks that are still open."""
        return list(dict.fromkeys(task.command for task in self.in_state(*OPEN) if task.command))

    def joined_ids(self) -> list[list[str]]:
        """Of each group that is still open."""
        groups: dict[str, list[str]] = {}
        for task in self.in_state(*OPEN):
            if task.joined_to:
                groups.setdefault(task.joined_to, [task.joined_to]).append(task.id)
        return list(groups.values())

    def sharing_commit_with(self, task: Task) -> list[Task]:
        return [other for other in self if other is task or (task.commit and other.commit == task.commit)]

    def waited_for(self, group: list[Task]) -> list[Task]:
        ids = dict.fromkeys(id for task in group for id in task.after if id not in group[0].excused)
        return [self._by_id[id] for id in ids if id in self._by_id and self._by_id[id] not in group]

    def needing(self, needed: Iterable[Task]) -> list[Task]:
        """The landed tasks that wait for any of these, directly or through another."""
        ids = {task.id for task in needed}
        found: list[Task] = []
        while True:
            more = [task for task in self if task.id not in ids and _needs_any(task, ids)]
            if not more:
                return [task for task in found if not task.parts]
            found += more
            ids.update(task.id for task in more)

    def in_state(self, *states: TaskState) -> list[Task]:
        """Without the tasks that only stand for their parts."""
        return [task for task in self if task.state in states and not task.parts]

    def ready(self) -> list[Task]:
        """The first task of each group that can be handed out, in the order in which they should be."""
        firsts = [task for task in self.in_state("ready") if task.joined_to is None]
        return sorted(firsts, key=lambda task: task.rank)

    def advance(self, task: Task, event: TaskEvent) -> None:
        self._advance_all(self.group_of(task), event)

    def park(self, task: Task, question: Question) -> None:
        self.advance(task, "park")
        self.first_of_group(task).question = question

    def land(self, task: Task, landing: Landing) -> None:
        """Each task of the group stands alone from here on."""
        group = self.group_of(task)
        self._advance_all(group, "land")
        if group[0].attempt:
            group[0].attempt.has_landed = True
            group[0].attempt.is_with_agent = False
        for member in group:
            member.landing = replace(landing)
            member.attempt = member.attempt or _share_of(group[0])
            member.joined_to = None
            member.is_withdrawn = False

    def drop_landed(self, group: list[Task]) -> None:
        """The tasks of one commit are joined again, so that an answer continues them all."""
        first, *others = group
        self._advance_all(group, "drop")
        for member in others:
            member.joined_to = first.id
            member.attempt = None
            member.landing = None
        self.release_those_waiting_for(group)

    def release_those_waiting_for(self, gone: Iterable[Task]) -> None:
        ids = {task.id for task in gone}
        for task in self.in_state(*IN_HAND):
            if task.state in IN_HAND and not ids.isdisjoint(task.after):
                self.advance(task, "release")

    def dissolve_group(self, task: Task) -> None:
        """Its tasks start again, in whatever group the file then gives them."""
        group = self.group_of(task)
        if len(group) == 1:
            return
        if task.state in IN_HAND:
            self.advance(task, "release")
        elif task.state == "parked":
            self.advance(task, "reopen")
        for member in group:
            member.joined_to = None
        self.changed.update(group)

    def settle(self) -> None:
        """Brings the tasks that wait in step with those that they wait for."""
        for parent in reversed([task for task in self if task.parts]):  # a part may have parts of its own
            self._follow_parts(parent)
        groups: dict[str, list[Task]] = {}
        for task in self.in_state("waiting", "ready"):
            groups.setdefault(task.joined_to or task.id, []).append(task)
        unfinished = {task.id for task in self._by_id.values() if task.state not in FINISHED}
        dropped = {task.id for task in self._by_id.values() if task.state == "dropped"}
        for group in groups.values():
            self._settle_group(group, unfinished, dropped)

    def _settle_group(self, group: list[Task], unfinished: set[str], dropped: set[str]) -> None:
        first = self.first_of_group(group[0])
        in_the_way = {id for task in group for id in unfinished.intersection(task.after)}
        in_the_way -= {task.id for task in group} | (dropped & set(first.excused))
        if in_the_way & dropped:
            gone = self._by_id[min(in_the_way & dropped)]
            self._advance_all(group, "park")
            cause = f'It waits for task {gone.id} ("{shortened(gone.title, 80)}"), which was dropped.'
            first.question = Question("dependency", cause)
        elif in_the_way:
            self._advance_all([task for task in group if task.state == "ready"], "block")
        else:
            self._advance_all([task for task in group if task.state == "waiting"], "unblock")

    def _follow_parts(self, parent: Task) -> None:
        """It has no life of its own, so the table does not apply."""
        if not parent.is_listed:
            return
        state = _state_of_whole({self._by_id[id].state for id in parent.parts if id in self._by_id})
        if state != parent.state:
            parent.state = state
            self.changed.add(parent)

    def _advance_all(self, tasks: list[Task], event: TaskEvent) -> None:
        """The only place where a task's own state changes."""
        for task in tasks:
            task.state, _ = step(TASK, task.state, event)
            task.question = None
            self.changed.add(task)


def _needs_any(task: Task, ids: set[str]) -> bool:
    return task.state in HAS_LANDED and not ids.isdisjoint([*task.after, *task.parts])


def _share_of(first: Task) -> Attempt | None:
    """The same conversation, with its cost counted once."""
    return replace(first.attempt, cost_usd=first.attempt.cost_usd and 0, decisions=[]) if first.attempt else None


def _state_of_whole(parts: set[TaskState]) -> TaskState:
    kept = parts - {"dropped"}
    if not kept:
        return "dropped"
    if not kept.issubset(FINISHED):
        return "waiting"
    return next(state for state in FINISHED if state in kept)
