"""The message of a task's commit, and finding the tasks in a message again."""

from __future__ import annotations

import re
from collections.abc import Sequence

from cw_tui.core.backlog.failures import named
from cw_tui.core.backlog.task import Landing, Task
from cw_tui.core.judging.grades import Grade
from cw_tui.core.units import join_nonempty, listed, one_spaced, shortened

FINGERPRINT_TRAILER = "Cw-Words"
_LONGEST_SUBJECT = 200
# A squash keeps the trailers, but indents them or puts them in the middle.
_FINGERPRINT = re.compile(rf"^\s*{FINGERPRINT_TRAILER}: (\w+)\s*$", re.MULTILINE)
_LIKE_A_TRAILER = re.compile(r"(?i)\b(Cw-(?:Task|Words))\s*:")
# Git stops looking for trailers at such a line.
_PATCH_DIVIDER = re.compile(r"(?m)^(?=---|# -+ >8)")


def commit_message(group: Sequence[Task], landing: Landing, commands: Sequence[str]) -> str:
    subject = shortened(one_spaced(group[0].title), _LONGEST_SUBJECT)
    joined = "\n".join(f"- {task.id}: {task.title}" for task in group) if len(group) > 1 else ""
    text = join_nonempty("\n\n", subject, joined, landing.summary, _evidence(landing, commands))
    trailers = [f"Cw-Task: {task.id}" for task in group]
    trailers += [f"{FINGERPRINT_TRAILER}: {task.fingerprint}" for task in group]
    return "\n".join([_as_plain_text(text), "", *trailers, ""])


def fingerprints_in(message: str) -> list[str]:
    return _FINGERPRINT.findall(message)


def _evidence(landing: Landing, commands: Sequence[str]) -> str:
    grade = Grade(landing.evidence or Grade.CLAIMED)
    lines = [f"Evidence: {grade} ({grade.meaning})."]
    if landing.proofs:
        lines.append(f"Fails without the change: {listed(landing.proofs, 5, ', ')}")
    lines += [f"Verified with: {one_spaced(command)}" for command in commands]
    if landing.still_failing:
        lines.append(f"Failing, as before this change: {named(landing.still_failing, 5)}")
    return "\n".join(lines)


def _as_plain_text(text: str) -> str:
    """An agent's words must not pass for cw's trailers."""
    return _PATCH_DIVIDER.sub(" ", _LIKE_A_TRAILER.sub(r"\1", text))
