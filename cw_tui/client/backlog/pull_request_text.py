"""The title and the text of a pull request. Nothing that an agent or the owner said in a conversation is in them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from cw_tui.core.backlog.task import Task
from cw_tui.core.judging.grades import Grade
from cw_tui.core.units import counted, join_nonempty, listed, one_spaced, shortened

# GitHub takes 256 characters for a title, and 65,536 for a text.
_LONGEST_TITLE = 200
_ROOM_FOR_TASKS = 50_000
_BEGIN = "<!-- cw pr rewrites the text from here -->"
_END = "<!-- to here -->"
_OWN_PART = re.compile(f"{re.escape(_BEGIN)}.*{re.escape(_END)}", re.DOTALL)
_MARKUP = re.compile(r"[\\`*_~\[\]<>&$]")


def title_for(tasks: Sequence[Task], list_title: str, file: str) -> str:
    title = tasks[0].title if len(tasks) == 1 else list_title or f"Tasks from {file}"
    return shortened(one_spaced(title), _LONGEST_TITLE)


def text_for(tasks: Sequence[Task], commands: Sequence[str]) -> str:
    verified_with = listed([_as_code(command) for command in commands], 10, ", ")
    opening = f"{counted(len(tasks), 'task')}. Each task's commit was verified with {verified_with}."
    reviews = [_as_text(task.id) for task in tasks if task.awaits_review]
    if reviews:
        opening += f"\n\n**Awaiting review, since an existing test was changed:** {listed(reviews, 100, ', ')}."
    return join_nonempty("\n\n", _BEGIN, opening, _task_list(tasks), _legend(tasks), _END)


def updated(old_text: str, own_part: str) -> str:
    """What people wrote around cw's part stays."""
    text, count = _OWN_PART.subn(lambda _: own_part, old_text)
    return text if count else join_nonempty("\n\n", old_text.rstrip(), own_part)


def _task_list(tasks: Sequence[Task]) -> str:
    items: list[str] = []
    room = _ROOM_FOR_TASKS
    for item in map(_item, tasks):
        room -= len(item) + 1
        if room < 0:
            items.append(f"- And {len(tasks) - len(items)} more: see the commits.")
            break
        items.append(item)
    return "\n".join(items)


def _item(task: Task) -> str:
    assert task.landing
    notes = [task.landing.evidence or "grade unknown"]
    if task.commit is None:
        notes.append("no change")
    if task.awaits_review:
        notes.append("**awaits review**")
    item = f"- **{_as_text(task.id)}** {_as_text(task.title)} ({', '.join(notes)})"
    if task.landing.proofs:
        proofs = listed([_as_code(proof) for proof in task.landing.proofs], 5, ", ")
        item += f"\n  - Fails without the change: {proofs}"
    return item


def _legend(tasks: Sequence[Task]) -> str:
    counts = Counter(task.landing.evidence for task in tasks if task.landing)
    grades = [grade for grade in reversed(Grade) if counts[grade]]
    return "\n".join(f"**{counts[grade]} {grade}**: {grade.meaning}." for grade in grades)


def _as_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", shortened(one_spaced(text), 200))


def _as_code(text: str) -> str:
    text = shortened(one_spaced(text), 200)
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * (longest_run + 1)
    return f"{fence} {text} {fence}" if longest_run else f"`{text}`"
