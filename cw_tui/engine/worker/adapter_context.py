"""What the settings give an adapter, and what the adapter gives its agent."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from adapters.agents.contract import Agent
from adapters.agents.support.standalone import standalone_context
from cw_tui.config.sandbox import SandboxSettings
from cw_tui.config.settings import AgentEntry
from cw_tui.engine.assignment.new_agent import new_worker_agent
from cw_tui.engine.sandbox.area import Area
from cw_tui.engine.worker.choosing import session_wanted
from cw_tui.store.project import Project


def settings_for_context(settings: AgentEntry) -> dict[str, Any]:
    guard = settings.guard
    return {
        "name": settings.name,
        "options": settings.options,
        "channel": settings.channel,
        "session": session_wanted(settings.session),
        "join": settings.join,
        "verify": tuple(settings.evidence.verify),
        "turn_timeout": guard.wait_for_agent_idle,
        "poll_interval": guard.poll_interval,
        "auto_approve": guard.auto_approve,
        "human_idle": guard.require_human_idle,
        "restore_focus": guard.restore_focus,
        "ocr": settings.ocr.model_dump(),
    }


def planned_rights(project: Project, settings: AgentEntry, cwd: Path, sandbox: SandboxSettings) -> str:
    """What a run with these settings would give its agent. Raises `Unavailable`."""
    context = standalone_context(cwd, project.state_dir, project=project.root, **settings_for_context(settings))
    return rights_of(new_worker_agent(settings, context, sandbox, Area(cwd)))


def rights_of(agent: Agent) -> str:
    rights = [agent.rights] if agent.rights else []
    can_settle_approvals = type(agent).settle_approval is not Agent.settle_approval
    if agent.context.sandbox:
        return f"in the sandbox, {'; '.join(rights) or 'whatever its own settings allow'}"
    if agent.context.auto_approve and can_settle_approvals:
        rights.append("its permission requests are granted (guard.auto_approve)")
    return "; ".join(rights) or "none beyond the agent's own settings"
