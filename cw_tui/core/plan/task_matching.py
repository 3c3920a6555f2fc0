"""Finding the contract's tasks in the plan as it is now, through notes and new numbers."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cw_tui.core.plan.blocks import STEP_LABEL
from cw_tui.core.plan.plan import Plan
from cw_tui.core.plan.tasks import VERIFY, Task, parts_of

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


def match_tasks(agreed: Sequence[str], plan: Plan) -> tuple[list[Match], list[str]]:
    """The matches, and the agreed tasks that are lost. Each task of the plan stands for only one."""
    commands = {" ".join(part.split()) for task in plan.tasks for part in parts_of(task.command)}

    def without_command(text: str) -> str:
        """An earlier version of cw kept the `verify:` line in the task's text."""
        return _VERIFY_IN_TEXT.sub(lambda found: "" if found["command"].strip() in commands else found[0], text)

    matches: list[Match] = []
    missing = list(agreed)
    for tasks in (plan.tasks, plan.spare_steps):
        for form in (str, lambda text: _unnumbered(without_command(text))):
            for match in (_same, _with_note):
                if missing:
                    taken = {id(each.task) for each in matches}
                    found, missing = match(missing, [task for task in tasks if id(task) not in taken], form)
                    matches += found
    return matches, missing


def _same(agreed: list[str], tasks: list[Task], form: Callable[[str], str]) -> tuple[list[Match], list[str]]:
    by_text: defaultdict[str, deque[Task]] = defaultdict(deque)
    for task in tasks:
        by_text[form(task.text)].append(task)
    matches, missing = [], []
    for text in agreed:
        if candidates := by_text[form(text)]:
            matches.append(Match(text, candidates.popleft()))
        else:
            missing.append(text)
    return matches, missing


def _with_note(agreed: list[str], tasks: list[Task], form: Callable[[str], str]) -> tuple[list[Match], list[str]]:
    tasks = sorted(tasks, key=lambda task: form(task.text))
    texts = [form(task.text) for task in tasks]
    matches, missing = [], []
    for text in sorted(agreed, key=len, reverse=True):
        stem = form(text).rstrip(".。") or text
        position = bisect_left(texts, stem)
        while position < len(texts) and texts[position].startswith(stem) and _runs_on(stem, texts[position]):
            position += 1
        if position < len(texts) and texts[position].startswith(stem):
            note = texts.pop(position).removeprefix(stem).lstrip(".。 ")
            matches.append(Match(text, tasks.pop(position), note))
        else:
            missing.append(text)
    return matches, missing


def _unnumbered(text: str) -> str:
    found = _NUMBERING.match(text)
    if not found:
        return text
    still_bold = "" if found["closed"] else found["bold"]
    words = text[found.end() :]
    return still_bold + words if words.strip("*_") else text


def _runs_on(stem: str, longer: str) -> bool:
    """`Wait 1` to `Wait 10` is no note."""
    joint = longer[len(stem) - 1 : len(stem) + 1]
    return len(joint) == 2 and joint.isascii() and joint.isalnum()
