"""Finding the contract's tasks in the plan as it is now, through notes and new numbers."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from cw_tui.core.plan.headings import STEP_LABEL
from cw_tui.core.plan.plan import Plan
from cw_tui.core.plan.tasks import VERIFY, Task, split_commands
from cw_tui.core.units import one_spaced

_UNIT = r"(?:[kmgt]i?b|m?s|sec(?:ond)?s?|min(?:ute)?s?|hours?|days?|x|times|percent|%)(?!\w)"
# A bare "404" or "1.5 seconds" at the start is a word of the task.
_NUMBERING = re.compile(
    r"(?:[✅✓✔]\ufe0f? ?)?(?P<bold>[*_]{0,2})"
    rf"(?:(?:{STEP_LABEL}|\[?(?:t|task)-?\d+\]?|#\d+|\(\d+\)|\d+(?:\.\d+)+(?! ?{_UNIT})|\d+(?=[.):、]| [-–—] ))"
    r"(?![a-z\d]|[.:]\d)[.):：、]?(?P<closed>(?P=bold))?(?:[.:]| [-–—])? ?)?",
    re.IGNORECASE,
)
_VERIFY_IN_TEXT = re.compile(rf" {VERIFY}")


@dataclass(frozen=True)
class Match:
    agreed: str
    """The text in the contract."""
    task: Task
    note: str = ""


class Matching(NamedTuple):
    matches: list[Match]
    missing: list[str]
    """The agreed tasks that are not in the plan."""


Normalize = Callable[[str], str]


def match_tasks(agreed: Sequence[str], plan: Plan) -> Matching:
    """Tries the strictest comparison first. Each task of the plan stands for only one agreed task."""
    commands = {one_spaced(part) for task in plan.tasks for part in split_commands(task.command)}

    def loosely(text: str) -> str:
        return _unnumbered(_without_commands(text, commands))

    matches: list[Match] = []
    missing = list(agreed)
    normalizers: list[Normalize] = [str, loosely]
    for tasks, normalize, match in product((plan.tasks, plan.spare_steps), normalizers, (_equal, _with_note)):
        if not missing:
            break
        taken = {id(earlier.task) for earlier in matches}
        free = [task for task in tasks if id(task) not in taken]
        new_matches, missing = match(missing, free, normalize)
        matches += new_matches
    return Matching(matches, missing)


def _equal(agreed: list[str], tasks: list[Task], normalize: Normalize) -> Matching:
    by_text: defaultdict[str, deque[Task]] = defaultdict(deque)
    for task in tasks:
        by_text[normalize(task.text)].append(task)
    result = Matching([], [])
    for text in agreed:
        candidates = by_text[normalize(text)]
        if candidates:
            result.matches.append(Match(text, candidates.popleft()))
        else:
            result.missing.append(text)
    return result


def _with_note(agreed: list[str], tasks: list[Task], normalize: Normalize) -> Matching:
    tasks = sorted(tasks, key=lambda task: normalize(task.text))
    texts = [normalize(task.text) for task in tasks]
    result = Matching([], [])
    for text in sorted(agreed, key=len, reverse=True):
        stem = normalize(text).rstrip(".。") or text
        position = _first_starting_with(stem, texts)
        if position is None:
            result.missing.append(text)
        else:
            note = texts.pop(position).removeprefix(stem).lstrip(".。 ")
            result.matches.append(Match(text, tasks.pop(position), note))
    return result


def _first_starting_with(stem: str, sorted_texts: list[str]) -> int | None:
    for position in range(bisect_left(sorted_texts, stem), len(sorted_texts)):
        text = sorted_texts[position]
        if not text.startswith(stem):
            break
        if not _extends_last_word(stem, text):
            return position
    return None


def _extends_last_word(stem: str, longer: str) -> bool:
    """`Wait 10` is not `Wait 1` with a note."""
    joint = longer[len(stem) - 1 : len(stem) + 1]
    return len(joint) == 2 and joint.isascii() and joint.isalnum()


def _without_commands(text: str, commands: set[str]) -> str:
    """An earlier version of cw kept the `verify:` line in the task's text."""
    return _VERIFY_IN_TEXT.sub(lambda match: "" if match["command"].strip() in commands else match[0], text)


def _unnumbered(text: str) -> str:
    number = _NUMBERING.match(text)
    if not number:
        return text
    open_bold = "" if number["closed"] else number["bold"]
    words = text[number.end() :]
    return open_bold + words if words.strip("*_") else text
