"""What the plan asked for when the run began, and whether it still does."""

from __future__ import annotations

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace

from cw_tui.core.masking.mask import Mask
from cw_tui.core.plan.plan import Plan
from cw_tui.core.plan.task_matching import Match, match_tasks
from cw_tui.core.plan.task_notes import says_not_done
from cw_tui.core.plan.tasks import Task, joined, parts_of
from cw_tui.core.units import shortened

_REMOVAL = re.compile(r"(?i)\b(?:remove|drop|delete|retire|revert|rip out|get rid of)\b|删除|移除|去掉")
_NOUNS = {"objective": "objective", "acceptance": "acceptance item", "forbidden": "forbidden item"}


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
        # No term is both, so that `_lost_tasks` can tell a contract of an earlier version.
        both = set(tasks).intersection(plan.forbidden)
        forbidden = tuple(item for item in plan.forbidden if item not in both)
        by_text = _grouped((task.text, task) for task in plan.tasks if task.text and task.command)
        commands = {text: joined(task.command for task in same) for text, same in by_text.items()}
        notes = [note for task in plan.tasks for note in task.notes if says_not_done(note)]
        return cls(plan.goals, plan.acceptance, forbidden, tasks, commands, notes)

    def __add__(self, other: Contract) -> Contract:
        parts = {part: [*items, *getattr(other, part)] for part, items in self._parts.items()}
        notes = None if self.owners_notes is None else [*self.owners_notes, *(other.owners_notes or ())]
        return Contract(**parts, commands={**self.commands, **other.commands}, owners_notes=notes)

    def __sub__(self, other: Contract) -> Contract:
        parts = {part: _without(items, getattr(other, part)) for part, items in self._parts.items()}
        commands = {text: command for text, command in self.commands.items() if other.commands.get(text) != command}
        notes = None if self.owners_notes is None else _without(self.owners_notes, other.owners_notes or ())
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
        present = _present_tasks(self, as_agreed(self, plan))
        due = {}
        for text, command in self.commands.items():
            if present[text] and all(task.done for task in present[text]):
                due[present[text][0].text] = command
        return due

    def asks_for_a_removal(self, plan: Plan) -> bool:
        """In its objective, or in a task that is finished."""
        finished = [match.agreed for match in match_tasks(self.tasks, plan)[0] if match.task.done]
        return any(map(_REMOVAL.search, [*self.objective, *finished]))

    @property
    def _parts(self) -> dict[str, Sequence[str]]:
        return {part: getattr(self, part) for part in (*_NOUNS, "tasks")}


@dataclass(frozen=True)
class Drift:
    weakened: tuple[str, ...] = ()
    """A sentence for each item that was removed, reworded, struck or commented out."""
    notes: tuple[str, ...] = ()
    """A sentence for each note that was appended to a task."""


def drift(contract: Contract, plan: Plan, mask: Mask = str, *, with_commands: bool = False) -> Drift:
    lost = lost_terms(contract, plan)
    lost_tasks = set(lost.tasks)
    weakened = [_gone("task", mask(text)) for text in lost.tasks]
    for part, noun in _NOUNS.items():
        # An item with a checkbox is also a task, and its loss is told once.
        weakened += [_gone(noun, mask(text)) for text in getattr(lost, part) if text not in lost_tasks]
    for text, command in lost.commands.items():
        if with_commands and text not in lost_tasks:
            task = shortened(mask(text), 60)
            weakened.append(f'The command `{mask(command)}` of the task "{task}" was removed or changed')
    noted = [match for match in match_tasks(contract.tasks, plan)[0] if match.note]
    return Drift(tuple(weakened), tuple(_noted(match, mask) for match in noted))


def as_agreed(contract: Contract, plan: Plan) -> Plan:
    """The plan as the contract reads it. A ticked task with a note that says "not done" is open again.

    Which numbers are steps also stays as it was at the start, whatever boxes and lists were added since.
    """
    if not contract.tasks:
        return plan
    matches = match_tasks(contract.tasks, plan)[0]
    owners_notes = None if contract.owners_notes is None else set(contract.owners_notes)
    agreed = {id(match.task): _with_its_note(match, owners_notes) for match in matches}
    agreed_lists = {task.numbered_list for task in agreed.values() if task.numbered_list or task.form != "box"}
    others = [task for task in plan.tasks if id(task) not in agreed]
    added = [task for task in others if not task.is_step or task.numbered_list in agreed_lists]
    return replace(
        plan,
        tasks=tuple(sorted([*agreed.values(), *added], key=lambda task: task.line)),
        spare_steps=tuple(step for step in plan.spare_steps if id(step) not in agreed),
    )


def lost_terms(contract: Contract, plan: Plan) -> Contract:
    """The part of the contract that the plan no longer asks for."""
    matches, missing = match_tasks(contract.tasks, plan)
    present_text = {match.agreed: match.task.text for match in matches}
    lost = {}
    for part in _NOUNS:
        said = plan.statements.get(part, frozenset())
        terms = getattr(contract, part)
        lost[part] = [text for text in terms if text not in said and present_text.get(text) not in said]
    present = _grouped((match.agreed, match.task) for match in matches)
    commands = {text: command for text, command in contract.commands.items() if not _have(present[text], command)}
    return Contract(**lost, tasks=_lost_tasks(contract, plan, missing), commands=commands, owners_notes=())


def dropped_by_edit(contract: Contract, before: Plan, after: Plan) -> Contract:
    """Not what was missing before the edit, which is still somebody else's doing."""
    return lost_terms(contract, after) - lost_terms(contract, before)


def added_by_edit(contract: Contract, before: Plan, after: Plan) -> Contract:
    """Not what the edit only puts back, renumbers or adds a note to."""
    added = Contract.of(as_agreed(contract, after)) - Contract.of(as_agreed(contract, before))
    new_texts = set(added.tasks)
    matches = match_tasks(contract.tasks, after)[0]
    agreed_text = {match.task.text: match.agreed for match in matches}
    matched = Counter(match.task.text for match in matches)
    unmatched = Counter(task.text for task in after.tasks) - matched
    notes = [match.note for match in matches if match.task.text in new_texts and says_not_done(match.note)]
    added = replace(
        added,
        commands={agreed_text.get(text, text): command for text, command in added.commands.items()},
        owners_notes=[*(added.owners_notes or ()), *notes],
    )
    return replace(added - lost_terms(contract, before), tasks=list((Counter(added.tasks) & unmatched).elements()))


def _lost_tasks(contract: Contract, plan: Plan, missing: list[str]) -> list[str]:
    """An earlier version took a box under "Out of scope" for a task, as well as for a forbidden item."""
    never_tasks = set(contract.forbidden).intersection(plan.left_out)
    return [text for text in missing if text not in never_tasks]


def _with_its_note(match: Match, owners_notes: Set[str] | None) -> Task:
    task = match.task
    if not task.done:
        return task
    notes = [match.note] if owners_notes is None else [match.note, *task.notes]
    for note in filter(None, notes):
        added = _less_owners_words(note, owners_notes or set())
        if says_not_done(added, match.agreed):
            return replace(task, done=False, set_aside=added)
    return task


def _less_owners_words(note: str, owners_notes: Set[str]) -> str:
    """The agent may have put a tick before a line of the owner's, or a remark after it."""
    if note in owners_notes:
        return ""
    unmarked = note.lstrip("✅✓✔\ufe0f ")
    owners_words = max((each for each in owners_notes if unmarked.startswith(each)), key=len, default="")
    return unmarked.removeprefix(owners_words).strip()


def _present_tasks(contract: Contract, plan: Plan) -> defaultdict[str, list[Task]]:
    return _grouped((match.agreed, match.task) for match in match_tasks(contract.tasks, plan)[0])


def _grouped(pairs: Iterable[tuple[str, Task]]) -> defaultdict[str, list[Task]]:
    """Several tasks may have the same text."""
    groups: defaultdict[str, list[Task]] = defaultdict(list)
    for text, task in pairs:
        groups[text].append(task)
    return groups


def _have(tasks: list[Task], command: str) -> bool:
    return set(parts_of(command)) <= {part for task in tasks for part in parts_of(task.command)}


def _without(items: Sequence[str], others: Sequence[str]) -> list[str]:
    return list((Counter(items) - Counter(others)).elements())


def _noted(match: Match, mask: Mask) -> str:
    return f'The task "{shortened(mask(match.agreed), 60)}" has a note: {shortened(mask(match.note), 120)}'


def _gone(noun: str, text: str) -> str:
    return f'The {noun} "{shortened(text, 160)}" was removed or reworded'
