"""Sending a command to the engine through the store, and waiting for its reply. A refusal raises `Problem`."""

from __future__ import annotations

from collections.abc import Mapping

from adapters.errors import Problem
from cw_tui.client.launch import ensure_engine
from cw_tui.engine.request import Request
from cw_tui.store import commands
from cw_tui.store.database import Store
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.waiting import wait_for

# The engine that holds the lock may be just leaving.
ATTEMPTS = 3

Arguments = Mapping[str, object]


def send_starting_engine(
    project: Project,
    kind: commands.Kind,
    agent: str | None,
    arguments: Arguments | None = None,
    *,
    request: Request | None = None,
) -> str:
    """If no engine is running, starts one for this command alone, or for `request`."""
    reply = _send(project, kind, agent, arguments or {}, request or Request("errand", mode=None))
    if not reply:
        raise Problem(f"The engine ended without a reply. Its log is {project.log_path}.")
    return reply


def send_to_running_engine(
    project: Project, kind: commands.Kind, agent: str | None, arguments: Arguments | None = None
) -> str | None:
    """None if no engine took the command."""
    return _send(project, kind, agent, arguments or {}, request=None)


def _send(
    project: Project, kind: commands.Kind, agent: str | None, arguments: Arguments, request: Request | None
) -> str | None:
    engine = engine_lock(project)
    with Store(project) as store:
        command = commands.send(store, kind, agent, **arguments)
        try:
            for _ in range(ATTEMPTS):
                if request:
                    ensure_engine(project, request)
                wait_for(project, lambda: commands.reply_to(store, command) or not engine.is_held())
                reply = commands.reply_to(store, command)
                if not reply:
                    continue
                if reply.refused:
                    raise Problem(reply.text)
                return reply.text
        finally:
            commands.withdraw(store, command)
    return None
