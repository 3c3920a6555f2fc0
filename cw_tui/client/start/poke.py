"""The request that `cw poke` and the panel send to the engine."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from pathlib import Path
from typing import Any

from adapters.agents import registry
from adapters.agents.support.binding import same_path
from cw_tui.client.start.run import PreparedRun, prepare_run
from cw_tui.config.raw import merged
from cw_tui.engine.request import Request
from cw_tui.engine.worker.choosing import all_sessions
from cw_tui.store.project import Project, existing_folder

TIMES = 30


def as_poke(request: Request, times: int = TIMES, every: float | None = None, text: str | None = None) -> Request:
    overrides: dict[str, Any] = {"guard": {"max_rounds": times}}
    if every is not None:
        overrides["guard"]["poll_interval"] = f"{every:f}s"
    if text is not None:
        overrides["poke"] = {"text": text}
    return replace(request, mode="poke", overrides=merged(request.overrides, overrides))


def prepare_poke(project: Project, request: Request, cwd: str | None) -> PreparedRun:
    """Started in a subfolder that has a conversation of its own, it pokes that one and not the project's."""
    run = prepare_run(project, request)
    folder = existing_folder(cwd or ".")
    if not _is_subfolder_with_conversation(run, folder):
        return run
    in_subfolder = {"agent": {"cwd": str(folder.relative_to(project.root))}}
    return prepare_run(project, replace(request, overrides=merged(request.overrides, in_subfolder)))


def _is_subfolder_with_conversation(run: PreparedRun, folder: Path) -> bool:
    agent = run.loaded.agents[0]
    cw_may_choose = not run.loaded.several and agent.session == "latest"
    if not cw_may_choose or run.project.root not in folder.parents:
        return False
    adapters = [name for name in registry.AUTOMATIC if agent.adapter in ("auto", name)]
    conversations = asyncio.run(all_sessions(run.project, adapters, {agent.adapter: agent.options}))
    return any(same_path(session.cwd, folder) for _, session in conversations)
