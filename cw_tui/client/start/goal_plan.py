"""The plan that cw writes for a goal of one sentence."""

from __future__ import annotations

from collections.abc import Sequence

from adapters.errors import UsageProblem
from adapters.text import plain
from cw_tui.core.plan.hidden_text import hidden_as_code
from cw_tui.core.plan.plan import parse_plan
from cw_tui.core.units import shortened

GOAL_LIMIT = 10_000
TITLE_LIMIT = 80

_PLAN = """\
# {title}

## Goal

{goal}

## Acceptance

{criteria}- The goal is met in full, and nothing that worked before is broken.

## Out of scope

- Deleting, skipping or weakening a test, or changing a verify command or the CI to get a pass.

## Conventions

- When the goal is met, write `<!-- CW:DONE -->` on a line of its own in your answer.
- If you cannot continue without a person, write `<!-- CW:BLOCKED reason -->` there, with the reason.
- Leave this file as it is.
"""


def goal_paragraph(goal: str) -> str:
    """The sentence as a plan must hold it, so that none of it is read as a heading, a task or a comment."""
    if len(goal) > GOAL_LIMIT:
        raise UsageProblem(f"The goal is over {GOAL_LIMIT:,} characters. Write it as a plan; `cw init` makes one.")
    words = plain(goal.replace("\r", "\n")).split()
    text = hidden_as_code(" ".join(words))
    if not text:
        raise UsageProblem('The goal is empty. Say what should be done: cw "fix the failing tests".')
    is_read_as_paragraph = parse_plan(f"## Goal\n{text}\n\nnext").goals == (text, "next")
    return text if is_read_as_paragraph else f"“{text}”"


def plan_for_goal(paragraph: str, verify: Sequence[str]) -> str:
    criteria = "".join(f"- {_inline_code(command)} exits 0.\n" for command in verify)
    return _PLAN.format(title=shortened(paragraph, TITLE_LIMIT), goal=paragraph, criteria=criteria)


def _inline_code(command: str) -> str:
    line = " ".join(command.split())
    return f"`` {line} ``" if "`" in line else f"`{line}`"
