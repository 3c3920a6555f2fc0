"""What the plan asked for when the run began, and whether it still does."""

from __future__ import annotations

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace

from cw_tui.core.masking.mask import Mask
from cw_tui.core.plan.plan import Plan
from cw_tui.core.plan.task_matching import Match, match_tasks
from cw_tui.core.plan.task_notes import says_not_done
from cw_tui.core.plan.tasks import Task, join_commands, split_commands
from cw_tui.core.units import shortened

_REMOVAL = re.compile(r"(?i)\b(?:remove|drop|delete|retire|revert|rip out|get rid of)\b|删除|移除|去掉")
_NOUN_BY_PART = {"objective": "objective", "acceptance": "acceptance item", "forbidden": "forbidden item"}


@dataclass(frozen=True)
class Contract:
    objective: Sequence[str]
    acceptance: Sequence[str]
    forbidden: Sequence[str]
    tasks: Sequence[str]
    commands: Mapping[str, str] = field(default_factory=dict)
    """From a task's text to its own command."""
    owners_notes: Sequence[str] | None = None
    """The owner's lines below tasks that would read as "not done". None if an earlier version stored the contract."""

    @classmethod
    def of(cls, plan: Plan) -> Contract:
        tasks = [task.text for task in plan.tasks if task.text]
        # No term is both a task and forbidden, which is how `_lost_tasks` recognises a contract of an earlier version.
        both = set(tasks).intersection(plan.forbidden)
        forbidden = tuple(item for item in plan.forbidden if item not in both)
        notes = [note for task in plan.tasks for note in task.notes if says_not_done(note)]
        return cls(plan.goals, plan.acceptance, forbidden, tasks, _commands_by_text(plan), notes)

    def __add__(self, other: Contract) -> Contract:
        parts = {part: [*items, *getattr(other, part)] for part, items in self._parts.items()}
        notes = self.owners_notes
        if notes is not None:
            notes = [*notes, *(other.owners_notes or ())]
        return Contract(**parts, commands={**self.commands, **other.commands}, owners_notes=notes)

    def __sub__(self, other: Contract) -> Contract:
        parts = {part: _without(items, getattr(other, part)) for part, items in self._parts.items()}
        commands = {text: command for text, command in self.commands.items() if other.commands.get(text) != command}
        notes = self.owners_notes
        if notes is not None:
            notes = _without(notes, other.owners_notes or ())
        return Contract(**parts, commands=commands, owners_notes=notes)

    @property
    def terms(self) -> list[str]:
        texts = [text for items in self._parts.values() for text in items]
        return list(dict.fromkeys([*texts, *self.commands.values()]))

    @property
    def lines(self) -> list[str]:
        """For a diff of two contracts."""
        parts = {**self._parts, "verify": list(self.commands.values())}
        return [f"{part}: {item}\n" for part, items in parts.items() for item in items[:2000]]

    @property
    def fingerprint(self) -> str:
        ordered: dict[str, object] = {part: sorted(items) for part, items in self._parts.items()}
        if self.commands:
            ordered["commands"] = sorted(self.commands.items())
        return hashlib.sha256(json.dumps(ordered).encode()).hexdigest()[:16]

    def commands_due(self, plan: Plan) -> dict[str, str]:
        """From the present text of each finished task to the command that was agreed for it."""
        if not self.commands:
            return {}
        present = _by_agreed_text(match_tasks(self.tasks, as_agreed(self, plan)).matches)
        due = {}
        for text, command in self.commands.items():
            tasks = present[text]
            if tasks and all(task.done for task in tasks):
                due[tasks[0].text] = command
        return due

    def asks_for_a_removal(self, plan: Plan) -> bool:
        """In its objective, or in a task that is finished."""
        finished = [match.agreed for match in match_tasks(self.tasks, plan).matches if match.task.done]
        return any(map(_REMOVAL.search, [*self.objective, *finished]))

    @property
    def _parts(self) -> dict[str, Sequence[str]]:
        return {part: getattr(self, part) for part in (*_NOUN_BY_PART, "tasks")}


@dataclass(frozen=True)
class Drift:
    weakened: tuple[str, ...] = ()
    """A sentence for each item that was removed, reworded, struck or commented out."""
    notes: tuple[str, ...] = ()
    """A sentence for each note that was appended to a task."""


def drift(contract: Contract, plan: Plan, mask: Mask = str, *, with_commands: bool = False) -> Drift:
    lost = lost_terms(contract, plan)
    weakened = _describe_lost_items(lost, mask)
    if with_commands:
        weakened += _describe_lost_commands(lost, mask)
    matches = match_tasks(contract.tasks, plan).matches
    notes = [_describe_note(match, mask) for match in matches if match.note]
    return Drift(tuple(weakened), tuple(notes))


def as_agreed(contract: Contract, plan: Plan) -> Plan:
    """The plan as the contract reads it. A ticked task with a note that says "not done" is open again.

    Which numbers are steps also stays as it was at the start, whatever boxes and lists were added since.
    """
    if not contract.tasks:
        return plan
    matches = match_tasks(contract.tasks, plan).matches
    owners_notes = None if contract.owners_notes is None else set(contract.owners_notes)
    agreed = [_reopened_by_note(match, owners_notes) for match in matches]
    matched_ids = {id(match.task) for match in matches}
    unmatched = [task for task in plan.tasks if id(task) not in matched_ids]
    tasks = agreed + _new_tasks(unmatched, agreed)
    return replace(
        plan,
        tasks=tuple(sorted(tasks, key=lambda task: task.line)),
        spare_steps=tuple(step for step in plan.spare_steps if id(step) not in matched_ids),
    )


def lost_terms(contract: Contract, plan: Plan) -> Contract:
    """The part of the contract that the plan no longer asks for."""
    matches, missing = match_tasks(contract.tasks, plan)
    present_text = {match.agreed: match.task.text for match in matches}
    lost = {}
    for part in _NOUN_BY_PART:
        stated = plan.statements.get(part, frozenset())
        terms = getattr(contract, part)
        lost[part] = [text for text in terms if text not in stated and present_text.get(text) not in stated]
    tasks = _lost_tasks(contract, plan, missing)
    return Contract(**lost, tasks=tasks, commands=_lost_commands(contract, matches), owners_notes=())


def dropped_by_edit(contract: Contract, before: Plan, after: Plan) -> Contract:
    """Not what was missing before the edit, since somebody else removed that."""
    return lost_terms(contract, after) - lost_terms(contract, before)


def added_by_edit(contract: Contract, before: Plan, after: Plan) -> Contract:
    """Not what the edit only restores, renumbers or adds a note to."""
    added = Contract.of(as_agreed(contract, after)) - Contract.of(as_agreed(contract, before))
    matches = match_tasks(contract.tasks, after).matches
    added = _in_agreed_words(added, matches)
    unmatched = Counter(task.text for task in after.tasks) - Counter(match.task.text for match in matches)
    new_tasks = Counter(added.tasks) & unmatched
    return replace(added - lost_terms(contract, before), tasks=list(new_tasks.elements()))


def _in_agreed_words(added: Contract, matches: list[Match]) -> Contract:
    """Where an edit appended to an agreed task, its command keeps the agreed text, and the note is the owner's."""
    agreed_text = {match.task.text: match.agreed for match in matches}
    commands = {agreed_text.get(text, text): command for text, command in added.commands.items()}
    edited = set(added.tasks)
    notes = [match.note for match in matches if match.task.text in edited and says_not_done(match.note)]
    return replace(added, commands=commands, owners_notes=[*(added.owners_notes or ()), *notes])


def _commands_by_text(plan: Plan) -> dict[str, str]:
    commands = defaultdict(list)
    for task in plan.tasks:
        if task.text and task.command:
            commands[task.text].append(task.command)
    return {text: join_commands(of_that_text) for text, of_that_text in commands.items()}


def _new_tasks(unmatched: list[Task], agreed: list[Task]) -> list[Task]:
    """A new box is a task. A new step is one only in a list whose items were tasks at the start."""
    agreed_lists = {task.numbered_list for task in agreed if task.numbered_list or task.form != "box"}
    return [task for task in unmatched if not task.is_step or task.numbered_list in agreed_lists]


def _lost_tasks(contract: Contract, plan: Plan, missing: list[str]) -> list[str]:
    """An earlier version took a box under "Out of scope" for a task, as well as for a forbidden item."""
    never_tasks = set(contract.forbidden).intersection(plan.left_out)
    return [text for text in missing if text not in never_tasks]


def _lost_commands(contract: Contract, matches: list[Match]) -> dict[str, str]:
    present = _by_agreed_text(matches)
    lost = {}
    for text, command in contract.commands.items():
        remaining = {part for task in present[text] for part in split_commands(task.command)}
        if not remaining.issuperset(split_commands(command)):
            lost[text] = command
    return lost


def _by_agreed_text(matches: list[Match]) -> defaultdict[str, list[Task]]:
    """Several tasks may have the same text."""
    tasks = defaultdict(list)
    for match in matches:
        tasks[match.agreed].append(match.task)
    return tasks


def _reopened_by_note(match: Match, owners_notes: Set[str] | None) -> Task:
    task = match.task
    if not task.done:
        return task
    notes = [match.note] if match.note else []
    if owners_notes is not None:  # otherwise the owner's lines below the task cannot be told from the agent's
        notes += task.notes
    for note in notes:
        agents_words = _without_owners_words(note, owners_notes or set())
        if says_not_done(agents_words, match.agreed):
            return replace(task, done=False, set_aside=agents_words)
    return task


def _without_owners_words(note: str, owners_notes: Set[str]) -> str:
    """The agent may have put a tick before a line of the owner's, or a remark after it."""
    if note in owners_notes:
        return ""
    unmarked = note.lstrip("✅✓✔\ufe0f ")
    prefixes = [words for words in owners_notes if unmarked.startswith(words)]
    return unmarked.removeprefix(max(prefixes, key=len, default="")).strip()


def _without(items: Sequence[str], others: Sequence[str]) -> list[str]:
    return list((Counter(items) - Counter(others)).elements())


def _describe_lost_items(lost: Contract, mask: Mask) -> list[str]:
    items = [("task", text) for text in lost.tasks]
    lost_tasks = set(lost.tasks)
    for part, noun in _NOUN_BY_PART.items():
        # An item with a checkbox is also a task, and its loss is reported once.
        items += [(noun, text) for text in getattr(lost, part) if text not in lost_tasks]
    return [f'The {noun} "{shortened(mask(text), 160)}" was removed or reworded' for noun, text in items]


def _describe_lost_commands(lost: Contract, mask: Mask) -> list[str]:
    lost_tasks = set(lost.tasks)
    return [
        f'The command `{mask(command)}` of the task "{shortened(mask(text), 60)}" was removed or changed'
        for text, command in lost.commands.items()
        if text not in lost_tasks
    ]


def _describe_note(match: Match, mask: Mask) -> str:
    return f'The task "{shortened(mask(match.agreed), 60)}" has a note: {shortened(mask(match.note), 120)}'
