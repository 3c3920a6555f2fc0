"""The agents' conversations on this machine."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adapters.agents import registry
from adapters.agents.contract import Session
from adapters.errors import UsageProblem
from adapters.tables import suggestion
from cw_tui.engine.worker.choosing import FoundSession, all_sessions
from cw_tui.store.project import Project

LIVE_SECONDS = 30 * 60


@dataclass(frozen=True)
class FoundConversations:
    adapters: list[str]
    """Those that were asked."""
    conversations: list[FoundSession]
    """The newest first."""

    def live(self) -> list[tuple[str, Session]]:
        return [(adapter, session) for adapter, session in self.conversations if _is_live(session)]


def find_conversations(project: Project, config: Path | None, only_adapter: str | None) -> FoundConversations:
    named = [_known_adapter(only_adapter)] if only_adapter and only_adapter != "auto" else []
    options = _options_by_adapter(project, config)
    plugins = [name for name in options if name not in ("auto", *registry.BUILT_IN)]
    adapters = named or [*registry.AUTOMATIC, *plugins]
    return FoundConversations(adapters, asyncio.run(all_sessions(project, adapters, options)))


def _known_adapter(name: str) -> str:
    name = name.lower()
    if not registry.exists(name):
        raise UsageProblem(f'There is no adapter "{name}". {suggestion(name, registry.names())}')
    return name


def _options_by_adapter(project: Project, config: Path | None) -> dict[str, Mapping[str, Any]]:
    """Where several agents have the same adapter, the first one's."""
    if not (config or project.settings_file()):
        return {}
    from cw_tui.config.loading import load_settings

    agents = load_settings(project, config).agents
    return {agent.adapter: agent.options for agent in reversed(agents)}


def _is_live(session: Session) -> bool:
    is_busy = session.state in ("working", "awaiting-input", "awaiting-approval")
    is_recent = time.time() - session.updated_at < LIVE_SECONDS
    return session.open or is_busy or is_recent
