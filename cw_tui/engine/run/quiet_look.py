"""Looking at an agent from outside a run, where that can be done without disturbing it."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Any

from adapters.agents import registry
from adapters.agents.contract import Agent, Dispatch, Observation, State, Unavailable
from adapters.agents.support.standalone import standalone_context
from cw_tui.config.fallback import fallbacks_of, program_of
from cw_tui.config.settings import AgentEntry
from cw_tui.engine.assignment.conversation import BOUND_AS
from cw_tui.engine.assignment.reserve import ReserveState, fallback_folder
from cw_tui.engine.worker.adapter_context import settings_for_context
from cw_tui.engine.worker.choosing import choose_adapter
from cw_tui.store.ledger import Entry, wire_id
from cw_tui.store.project import Project

LOOK_SECONDS = 10


async def last_observation(
    project: Project,
    settings: AgentEntry,
    cwd: Path,
    conversation: Mapping[str, Any],
    latest: Entry | None,
    reserve: ReserveState,
) -> Observation:
    """Of the agent on duty."""
    dispatch = Dispatch(wire_id(latest), latest["text"]) if latest else None
    folder = project.assignment_dir(settings.name)
    for fallback in fallbacks_of(settings):
        if program_of(fallback.settings) == reserve.on_duty:
            settings = fallback.settings
            conversation = reserve.seat(reserve.on_duty).memory
            folder = fallback_folder(folder, reserve.on_duty)
    with contextlib.suppress(Unavailable, TimeoutError):
        adapter = await _adapter_name(project, settings, cwd, conversation)
        looking = looking_at(project, settings, adapter, cwd, conversation, folder)
        async with asyncio.timeout(LOOK_SECONDS), looking as agent:
            if agent:
                return await agent.observe(dispatch)
    return Observation(State.UNKNOWN)


@contextlib.asynccontextmanager
async def looking_at(
    project: Project,
    settings: AgentEntry,
    adapter: str,
    cwd: Path,
    conversation: Mapping[str, Any],
    folder: Path | None = None,
) -> AsyncIterator[Agent | None]:
    """The agent, connected only to be observed. None where that would disturb it. Raises `Unavailable`."""
    if adapter not in registry.QUIET:
        yield None
        return
    fields = settings_for_context(settings)
    fields |= {"project": project.root, "memory": dict(conversation), "reading_only": True}
    agent = registry.load(adapter)(standalone_context(cwd, folder or project.assignment_dir(settings.name), **fields))
    try:
        await agent.connect()
        yield agent
    finally:
        await agent.close()


async def _adapter_name(project: Project, settings: AgentEntry, cwd: Path, conversation: Mapping[str, Any]) -> str:
    if settings.adapter != "auto":
        return settings.adapter
    if BOUND_AS in conversation:
        return str(conversation[BOUND_AS][0])
    choice = await choose_adapter(project, cwd, settings.session)
    return choice.adapter
