"""What a fresh conversation is told about its task."""

from __future__ import annotations

from collections.abc import Sequence

from cw_tui.core.backlog.listed import Terms
from cw_tui.core.backlog.task import Task
from cw_tui.core.plan.plan import Plan
from cw_tui.core.units import cut_middle, join_nonempty, shortened

# A whip may be one argument of a command, and Linux takes 128 KB there.
LONGEST_TASK = 24_000
_LONGEST_TERMS = 4000
_MOST_WAITED_FOR = 30

HOW_TO_END = (
    "When the task is finished, sum up your whole change in a few sentences, which become the commit's text, "
    "and write <!-- CW:DONE --> on a line of its own."
)
_RULES = (
    "Do this task and nothing else; other tasks are done elsewhere. "
    "Where you change behaviour, add a test that fails without the change. "
    "You need not commit or tick anything. "
    "If you decide something that the task leaves open, record it as <!-- CW:NOTE what you chose, and why -->."
)


def task_brief(terms: Terms, group: Sequence[Task], waited_for: Sequence[Task], answers: Sequence[str]) -> str:
    landed = [f"{task.id}: {shortened(task.title, 120)}" for task in waited_for if task.state != "dropped"]
    return join_nonempty(
        "\n",
        _section("Goal of the whole list", terms.goals or [terms.title]),
        _section("Acceptance for the whole list", terms.acceptance),
        _section("Forbidden", terms.forbidden),
        cut_middle(_task_text(group), LONGEST_TASK),
        _section("It builds on these finished tasks", landed[-_MOST_WAITED_FOR:]),
        _section("The owner has answered", answers),
        _RULES,
    )


def _task_text(group: Sequence[Task]) -> str:
    if len(group) == 1:
        return f"Your task ({group[0].id}): {group[0].text}"
    texts = [f"Task {task.id}: {task.text}" for task in group]
    return "\n".join([f"Your {len(group)} tasks land together, since the tests come first.", *texts])


def as_plan(terms: Terms, group: Sequence[Task]) -> Plan:
    """For the judges. It has no checklist, so only the agent's declaration says that it is finished."""
    text = "\n".join(task.text for task in group)
    titles = tuple(task.title for task in group)
    return Plan(title=titles[0], goals=(text,), acceptance=titles, forbidden=terms.forbidden)


def _section(title: str, items: Sequence[str]) -> str:
    lines = [f"- {item}" for item in items if item]
    return cut_middle("\n".join([f"{title}:", *lines]), _LONGEST_TERMS) if lines else ""
