"""Answering an agent's hook: which project it means, and whether a run should judge this stop."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from adapters.hooks import Hook
from cw_tui.client.for_agents import calls
from cw_tui.client.for_agents.environment import is_turn_started_by_cw, with_running_engine
from cw_tui.client.named_files import find_config
from cw_tui.client.start.run import run_request
from cw_tui.engine.request import Request
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.runs import latest_run

# An id becomes part of a file name.
_SESSION_ID = re.compile(r"\w[\w.:-]{0,127}", re.ASCII)


def answer_hook(hook: Hook, payload: dict[str, Any], cwd: str | None, config_name: str | None) -> str | None:
    """The whip to continue with, or None to let the agent stop."""
    if is_turn_started_by_cw() or not hook.concerns(payload):
        return None  # the engine follows its own turns without the hook
    cwd = cwd or _workspace_elsewhere(hook, payload)
    project = with_running_engine(Project.find(cwd))
    first_run = None
    if not _has_had_run(project):
        first_run = _first_run(project, hook, find_config(config_name, cwd))
        if first_run is None:
            return None
    session = _session_id(hook, payload)
    if hook.waits(payload):
        return calls.ask(project, hook.name, session, payload, first_run=first_run)
    calls.tell(project, hook.name, session, payload)
    return None


def _workspace_elsewhere(hook: Hook, payload: dict[str, Any]) -> str | None:
    """The agent's folder, if the agent started the hook outside it."""
    roots = [os.path.realpath(folder) for folder in hook.folders(payload) if os.path.isdir(folder)]
    if not roots or any(Path.cwd().is_relative_to(root) for root in roots):
        return None
    return roots[0]


def _session_id(hook: Hook, payload: dict[str, Any]) -> str | None:
    session = payload.get(hook.session_key)
    if isinstance(session, str) and _SESSION_ID.fullmatch(session):
        return session
    return None


def _has_had_run(project: Project) -> bool:
    if not project.store_path.exists():
        return False
    with Store(project) as store:
        return latest_run(store) is not None


def _first_run(project: Project, hook: Hook, config: Path | None) -> Request | None:
    """None unless the project has a plan for the agent that is calling."""
    from cw_tui.config.loading import load_settings

    adapter = hook.name.partition("-")[0]
    loaded = load_settings(project, config)
    plans = []
    for agent in loaded.agents:
        if agent.adapter in (adapter, "auto"):
            plans += [project.root / agent.cwd / agent.plan, project.root / agent.plan]
    if not any(plan.is_file() for plan in plans):
        return None
    overrides = {} if loaded.several else {"agent": {"adapter": adapter}}
    return run_request(project, config, overrides)
