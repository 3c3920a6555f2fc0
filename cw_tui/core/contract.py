"""What the plan asked for when the run began, and whether it still does."""

from __future__ import annotations

import hashlib
import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from cw_tui.core.plan import Plan
from cw_tui.core.secrets import Mask
from cw_tui.core.units import shortened

_NOUNS = {"objective": "objective", "acceptance": "acceptance item", "forbidden": "forbidden item"}


@dataclass(frozen=True)
class Contract:
    objective: Sequence[str]
    acceptance: Sequence[str]
    forbidden: Sequence[str]
    tasks: Sequence[str]

    @classmethod
    def of(cls, plan: Plan) -> Contract:
        return cls(plan.goals, plan.acceptance, plan.forbidden, [task.text for task in plan.tasks if task.text])

    def __add__(self, other: Contract) -> Contract:
        return Contract(**{part: [*items, *getattr(other, part)] for part, items in vars(self).items()})

    def __sub__(self, other: Contract) -> Contract:
        remaining = {part: Counter(items) - Counter(getattr(other, part)) for part, items in vars(self).items()}
        return Contract(**{part: list(items.elements()) for part, items in remaining.items()})

    @property
    def terms(self) -> list[str]:
        return list(dict.fromkeys(text for items in vars(self).values() for text in items))

    @property
    def fingerprint(self) -> str:
        ordered = {part: sorted(items) for part, items in asdict(self).items()}
        return hashlib.sha256(json.dumps(ordered).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Drift:
    weakened: tuple[str, ...] = ()
    """A sentence for each item that was removed, reworded, struck or commented out."""
    notes: tuple[str, ...] = ()
    """A sentence for each note that was appended to a task."""


def drift(contract: Contract, plan: Plan, mask: Mask = str) -> Drift:
    lost = lost_terms(contract, plan)
    weakened = [_gone("task", mask(text)) for text in lost.tasks]
    for part, noun in _NOUNS.items():
        # An item with a checkbox is also a task, and its loss is told once.
        weakened += [_gone(noun, mask(text)) for text in getattr(lost, part) if text not in lost.tasks]
    noted = _match_tasks(contract.tasks, [task.text for task in plan.tasks])[1]
    return Drift(tuple(weakened), tuple(_noted(mask(was), mask(now)) for was, now in noted))


def lost_terms(contract: Contract, plan: Plan) -> Contract:
    """The part of the contract that the plan no longer asks for."""
    lost_tasks, noted = _match_tasks(contract.tasks, [task.text for task in plan.tasks])
    with_note = dict(noted)
    lost = {}
    for part in _NOUNS:
        said = plan.statements.get(part, frozenset())
        lost[part] = [text for text in getattr(contract, part) if text not in said and with_note.get(text) not in said]
    return Contract(tasks=list(lost_tasks.elements()), **lost)


def dropped_by_edit(contract: Contract, before: Plan, after: Plan) -> Contract:
    """Not what was missing before the edit, which is still somebody else's doing."""
    return lost_terms(contract, after) - lost_terms(contract, before)


def added_by_edit(contract: Contract, before: Plan, after: Plan) -> Contract:
    """Not what the edit only puts back."""
    return Contract.of(after) - Contract.of(before) - lost_terms(contract, before)


def _match_tasks(before: Sequence[str], now: Sequence[str]) -> tuple[Counter[str], list[tuple[str, str]]]:
    """The tasks that are lost, and the pairs of a task and its text with a note. Each task stands for only one."""
    missing, spare = Counter(before) - Counter(now), sorted((Counter(now) - Counter(before)).elements())
    lost: Counter[str] = Counter()
    noted = []
    for text in sorted(missing.elements(), key=len, reverse=True):
        stem = _stem(text)
        position = bisect_left(spare, stem)
        while position < len(spare) and spare[position].startswith(stem) and _runs_on(stem, spare[position]):
            position += 1
        if position < len(spare) and spare[position].startswith(stem):
            if _stem(longer := spare.pop(position)) != stem:
                noted.append((text, longer))
        else:
            lost[text] += 1
    return lost, noted


def _stem(text: str) -> str:
    return text.rstrip(".。") or text


def _runs_on(stem: str, longer: str) -> bool:
    """`Wait 1` to `Wait 10` is no note."""
    joint = longer[len(stem) - 1 : len(stem) + 1]
    return len(joint) == 2 and joint.isascii() and joint.isalnum()


def _noted(task: str, with_note: str) -> str:
    note = with_note.removeprefix(_stem(task)).lstrip(".。 ")
    return f'The task "{shortened(task, 60)}" has a note: {shortened(note, 120)}'


def _gone(noun: str, text: str) -> str:
    return f'The {noun} "{shortened(text, 160)}" was removed or reworded'
