"""The tasks of a backlog, for `cw tasks`."""

from __future__ import annotations

from typing import Any

from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.task import Task
from cw_tui.core.states.task import HAS_LANDED


def task_as_json(backlog: Backlog, task: Task) -> dict[str, Any]:
    first = backlog.first_of_group(task)
    landing = task.landing if task.state in HAS_LANDED else None
    return {
        "id": task.id,
        "title": task.title,
        "state": task.state,
        "after": task.after,
        "evidence": landing.evidence if landing else None,
        "review": task.awaits_review,
        "commit": task.commit,
        "rounds": first.attempt.rounds if first.attempt else 0,
        "cost_usd": task.attempt.cost_usd if task.attempt else None,
        "question": first.question.text if first.question else None,
    }
