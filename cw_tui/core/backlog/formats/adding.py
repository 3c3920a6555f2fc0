"""A task file or a plan with one more task. The new text is read back, and refused unless that is all that changed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from cw_tui.core.backlog.formats import new_line, wording
from cw_tui.core.backlog.formats.checklist import Checklist
from cw_tui.core.backlog.formats.entry import Entry, NewTask, id_key
from cw_tui.core.backlog.formats.likeness import Wording
from cw_tui.core.backlog.formats.registry import open_task_file
from cw_tui.core.backlog.listed import BadTaskFile, KnownTask, ListedTask, Stage, TaskList
from cw_tui.core.backlog.reading import read_task_list
from cw_tui.core.plan.boxes import box_at
from cw_tui.core.plan.hidden_text import hidden_as_code
from cw_tui.core.plan.plan import Plan, parse_plan

_BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)])(?: |$)")
_NOT_READ = "would not read that as one more open task. Use other words, or add it in the file."


class Added(NamedTuple):
    text: str
    id: str


def own_words(sentence: str) -> str:
    """Without the bullet and the box of a line that was copied from a list."""
    bullet = _BULLET.match(sentence)
    words = f"{sentence[bullet.end() :] if bullet else sentence} ."  # a box needs something after it
    box = box_at(words)
    return words[box.end if box else 0 : -1].strip()


def list_with_task(
    text: str, name: str, sentence: str, *, tag: str | None = None, known: Sequence[KnownTask] = ()
) -> Added:
    """No other byte changes. Raises `BadTaskFile`."""
    before = read_task_list(text, name, tag=tag, known=known)
    file = open_task_file(text, name, tag)
    title = wording.without_waits(sentence)
    titles = {task.id: task.title for task in before.tasks}
    landed_titles = {task.id: task.title for task in known if task.stage >= Stage.SETTLED}
    _refuse_twin(title, (titles | landed_titles).items())
    waits = _named_in(sentence, file.entries, before.tasks)
    task = NewTask(sentence, title, waits, taken_ids=[task.id for task in known])
    candidates = [file.with_task(task)] if file.with_task else new_line.lists_with(Checklist(text), task)
    faults = []
    for candidate in candidates:
        try:
            after = read_task_list(candidate, name, tag=tag, known=known)
            return Added(candidate, _only_new_task(before, after, known).id)
        except BadTaskFile as fault:
            faults.append(fault)
    raise faults[0]


def plan_with_task(text: str, sentence: str) -> Added:
    """A plan's task has its position as its id. No other byte changes. Raises `BadTaskFile`."""
    before = parse_plan(text)
    if before.error:
        raise BadTaskFile(before.error)
    words = hidden_as_code(sentence)
    _refuse_twin(words, [(str(number), task.text) for number, task in enumerate(before.tasks, 1)])
    for candidate in _plans_with(Checklist(text), before, words):
        position = _position_of_new_task(before, parse_plan(candidate), words)
        if position:
            return Added(candidate, str(position))
    raise BadTaskFile(_NOT_READ)


def _refuse_twin(title: str, titles_by_id: Iterable[tuple[str, str]]) -> None:
    wanted = _comparable(title)
    for id, other in titles_by_id:
        if _comparable(other) == wanted:
            raise BadTaskFile(f"has that already, as task {id}. If you mean more work, say it in other words.")


def _comparable(title: str) -> str:
    return Wording.of(title, "", ()).title


def _named_in(sentence: str, entries: Sequence[Entry], tasks: Sequence[ListedTask]) -> list[str]:
    """The ids that it waits for, as the file writes them, with each range spelled out."""
    positions = {id_key(task.id): position for position, task in enumerate(tasks)}
    positions |= {id_key(entry.label): position for position, entry in enumerate(entries) if entry.label}
    named: list[int] = []
    for reference in wording.references_in([sentence]) or ():
        ends = []
        for written in filter(None, reference):
            if id_key(written) not in positions:
                raise BadTaskFile(f"has no task {written} to wait for. Its last one is {tasks[-1].id}.")
            ends.append(positions[id_key(written)])
        named += range(min(ends), max(ends) + 1)
    return [entries[position].label or tasks[position].id for position in dict.fromkeys(named)]


def _only_new_task(before: TaskList, after: TaskList, known: Sequence[KnownTask]) -> ListedTask:
    if len(after.tasks) != len(before.tasks) + 1 or after.terms != before.terms:
        raise BadTaskFile(_NOT_READ)
    *others, new = after.tasks
    for old, now in zip(before.tasks, others, strict=True):
        if now.after != old.after:
            raise BadTaskFile(f"would then have task {old.id} wait for other tasks than now. Add it in the file.")
        if replace(now, joined_to=old.joined_to, rank=old.rank) != old:
            raise BadTaskFile(f"would then read task {old.id} differently. Use other words, or add it in the file.")
    if new.status != "open":
        raise BadTaskFile(_NOT_READ)
    if any(task.id == new.id and task.stage >= Stage.SETTLED for task in known):
        raise BadTaskFile(f"had that before, as task {new.id}. If you mean more work, say it in other words.")
    return new


def _plans_with(checklist: Checklist, plan: Plan, words: str) -> Iterator[str]:
    blocks = checklist.blocks_at([task.line for task in plan.tasks])
    tasks = set(blocks)
    outermost = [block for block in blocks if block.parent not in tasks and new_line.is_in_task_section(block)]
    if outermost:
        yield new_line.after_task(checklist, outermost[-1], outermost[-1], words)
    yield from new_line.in_new_section(checklist, words)


def _position_of_new_task(before: Plan, after: Plan, words: str) -> int | None:
    """From 1. None unless that open task is the only difference."""

    def meaning(plan: Plan, without: int | None = None) -> object:
        tasks = [(task.texts, task.done) for index, task in enumerate(plan.tasks) if index != without]
        return tasks, plan.goals, plan.acceptance, plan.forbidden

    for index in reversed(range(len(after.tasks))):
        task = after.tasks[index]
        if task.text.endswith(words) and not task.done:
            return index + 1 if meaning(after, without=index) == meaning(before) else None
    return None
