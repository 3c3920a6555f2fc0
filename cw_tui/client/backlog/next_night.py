"""Taking up the tasks that the owner has added since a backlog was done."""

from __future__ import annotations

import asyncio

from adapters.errors import Problem
from cw_tui.client.backlog.view import require_backlog
from cw_tui.client.launch import start_engine
from cw_tui.client.start.meant_backlog import next_night
from cw_tui.client.start.work import prepare_work
from cw_tui.engine.request import Request
from cw_tui.store.project import Project


def start_next_night(project: Project) -> str:
    """With the last run's flags. It blocks, and raises `Problem` to refuse."""
    view = asyncio.run(require_backlog(project))
    request = next_night(project, Request(config=view.run["source"], overrides={"plan": str(view.task_file)}))
    if request is None:
        raise Problem(f"Another run has come since. `cw work {view.task_file.name}` takes up the new tasks.")
    work = asyncio.run(prepare_work(project, request, from_head=False))
    warnings = [*work.warnings, *start_engine(project, work.request)]
    return "\n".join(["A new run takes up the open tasks.", *(f"Warning: {warning}" for warning in warnings)])
