"""What `adapter = "auto"` means."""

from __future__ import annotations

import asyncio
import logging
import os
import shutil
import time
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from adapters.agents import registry
from adapters.agents.contract import Agent, NoSession, Session, Unavailable
from adapters.agents.support.binding import choose_session, same_path
from adapters.agents.support.standalone import standalone_context
from adapters.hooks import hook_set, is_installed
from cw_tui.config.settings import SessionMatch
from cw_tui.store.project import Project, state_home

log = logging.getLogger(__name__)

TRIAL_PREFIX = "cw-trial-"
"""Of the folders in the state folder that `cw doctor --live` works in."""


class Choice(NamedTuple):
    adapter: str
    reason: str


class FoundSession(NamedTuple):
    adapter: str
    session: Session


async def all_sessions(
    project: Project, adapters: list[str], options: Mapping[str, Mapping[str, Any]] | None = None
) -> list[FoundSession]:
    """Newest first, without the throw-away ones of `cw doctor --live`. `options` is by adapter."""
    options = options or {}
    listings = await asyncio.gather(*(_sessions_of(project, name, options.get(name, {})) for name in adapters))
    trials = os.path.join(os.path.realpath(state_home()), TRIAL_PREFIX)
    kept = [found for found in chain.from_iterable(listings) if not found.session.cwd.startswith(trials)]
    return sorted(kept, key=lambda found: -found.session.updated_at)


async def _sessions_of(project: Project, name: str, options: Mapping[str, Any]) -> list[FoundSession]:
    """An agent whose records cannot be read is passed over with a warning."""
    try:
        adapter = registry.load(name)(standalone_context(project.root, project.state_dir / "looking", options=options))
        return [FoundSession(name, session) for session in await adapter.sessions()]
    except Exception as error:
        log.warning("Cannot list the conversations of %s: %s", name, error)
        return []


def session_wanted(session: str | SessionMatch) -> str | dict[str, Any]:
    """`agent.session` as an adapter takes it."""
    if isinstance(session, str):
        return session
    return session.model_dump(exclude_none=True) or "latest"


async def choose_adapter(
    project: Project, cwd: Path, session: str | SessionMatch = "latest", *, to_poke: bool = False
) -> Choice:
    installed = [name for name, program in registry.AUTOMATIC.items() if shutil.which(program)]
    sessions = await all_sessions(project, list(registry.AUTOMATIC))
    choice = _by_named_session(project, cwd, session, sessions) or _by_folder(cwd, sessions, installed)
    if choice:
        return choice
    if to_poke and session != "new":
        raise _nothing_to_poke(cwd)
    if installed:
        choice = await asyncio.to_thread(_by_last_use, sessions, installed) if len(installed) > 1 else None
        return choice or Choice(installed[0], "it is the first agent that is installed")
    raise Unavailable(
        f"No agent is installed: none of {', '.join(registry.AUTOMATIC.values())} is on PATH. "
        'Install one, or name any program with adapter = "generic-cli" and options.command.'
    )


def _by_named_session(
    project: Project, cwd: Path, session: str | SessionMatch, sessions: list[FoundSession]
) -> Choice | None:
    wanted = session_wanted(session)
    if wanted in ("latest", "new"):
        return None
    context = standalone_context(cwd, project.state_dir, project=project.root, session=wanted)
    try:
        named = choose_session(context, [found.session for found in sessions])
    except NoSession:
        return None  # the chosen adapter says so, or finds it where its options point
    found = next(found for found in sessions if found.session is named)
    return Choice(found.adapter, f"it has the conversation {found.session.id}")


def _by_folder(cwd: Path, sessions: list[FoundSession], installed: list[str]) -> Choice | None:
    here = [found for found in sessions if same_path(found.session.cwd, cwd)]
    for found in here:
        if found.session.open:
            return Choice(found.adapter, "it has a conversation open in this folder")
    if is_installed(hook_set("cursor"), cwd):
        return Choice("cursor", "cw's hook is installed for it in this folder")
    for found in here:
        if found.adapter in installed:
            return Choice(found.adapter, "it has the newest conversation in this folder")
    return None


def _by_last_use(sessions: list[FoundSession], installed: list[str]) -> Choice | None:
    """Of the newest first, only those are read that could still be the one."""
    from adapters.agents.last_use import owner_used_at  # it imports four adapters

    workspaces = os.path.join(os.path.realpath(state_home()), "")
    last = None
    last_used_at = 0.0
    for found in sessions:
        if found.session.updated_at <= last_used_at:
            break
        if found.adapter not in installed or found.session.cwd.startswith(workspaces):
            continue
        used_at = owner_used_at(found.adapter, found.session)
        if used_at > last_used_at:
            last = found
            last_used_at = used_at
    if last is None:
        return None
    day_and_time = time.strftime("%b %d at %H:%M", time.localtime(last_used_at))
    return Choice(last.adapter, f"you used it last, on {day_and_time}")


def require_conversation(agent: Agent, name: str, wanted: object) -> None:
    """A poke has nothing to say to a conversation that has not begun."""
    would_begin_one = name in registry.AUTOMATIC and agent.session is None and agent.channel == "headless"
    if would_begin_one and wanted != "new":
        raise _nothing_to_poke(agent.context.cwd)


def _nothing_to_poke(cwd: Path) -> NoSession:
    return NoSession(
        f"There is no conversation in {cwd} to poke. "
        "Open your agent there, or name one with --session; `cw sessions` lists them."
    )
