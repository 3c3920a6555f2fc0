"""Creating the adapter of an agent that will take turns. Each goes through here, so that none misses the sandbox."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from adapters.agents import registry
from adapters.agents.contract import Agent, Context
from cw_tui.config.plan_file import path_for_agent, plan_path
from cw_tui.config.sandbox import SandboxSettings
from cw_tui.config.settings import AgentEntry
from cw_tui.engine.sandbox.area import Area


def new_worker_agent(settings: AgentEntry, context: Context, sandbox: SandboxSettings, area: Area) -> Agent:
    """Raises `Unavailable`."""
    plans = []
    if sandbox.turns:
        context = replace(context, auto_approve=True)
        plan = plan_path(context.cwd, settings.plan)
        plans = [plan, path_for_agent(plan, context.cwd, settings.name)]
    return new_agent(settings.adapter, context, sandbox, area, project=context.project, read_by_cw=plans)


def new_agent(
    adapter: str,
    context: Context,
    sandbox: SandboxSettings,
    area: Area,
    *,
    project: Path,
    read_by_cw: Sequence[Path] = (),
) -> Agent:
    """Raises `Unavailable`, also if its turns should be confined and cannot be."""
    kind = registry.load(adapter)
    if not sandbox.turns:
        return kind(context)

    from adapters.agents.confining import require_confinable
    from cw_tui.engine.sandbox.turns import SandboxForTurns

    for_turns = SandboxForTurns(sandbox, project, area, context.cwd, read_by_cw)
    agent = kind(replace(context, sandbox=for_turns, join=False))
    require_confinable(agent, adapter)
    return agent
