"""The owner's decisions about tasks. Each blocks, returns a message for them, and raises `Problem` to refuse."""

from __future__ import annotations

import asyncio

from adapters.errors import Problem
from cw_tui.client.backlog.task_ids import require_task
from cw_tui.client.backlog.view import require_backlog
from cw_tui.client.steer.engine_commands import send_starting_engine
from cw_tui.engine.ownership import require_owner
from cw_tui.engine.request import Request
from cw_tui.store import commands
from cw_tui.store.project import Project

ANSWER_LIMIT = 20_000


def answer_task(project: Project, id: str, text: str) -> str:
    require_owner(project, "cw answer")
    require_fit_answer(text)
    return _send(project, "answer-task", id, text=text)


def accept_task(project: Project, id: str) -> str:
    require_owner(project, "cw accept")
    return _send(project, "accept-task", id)


def drop_task(project: Project, id: str) -> str:
    require_owner(project, "cw drop")
    return _send(project, "drop-task", id)


def require_fit_answer(text: str) -> None:
    if not text.strip():
        raise Problem("The answer is empty. Write what the agent should do.")
    if len(text) > ANSWER_LIMIT:
        raise Problem(f"The answer is over {ANSWER_LIMIT:,} characters. Put the text in a file, and name that file.")


def _send(project: Project, kind: commands.Kind, id: str, **arguments: str) -> str:
    task = require_task(asyncio.run(require_backlog(project)).tasks, id)
    request = Request("errand", mode="backlog")
    return send_starting_engine(project, kind, None, {"id": task.id, **arguments}, request=request)
