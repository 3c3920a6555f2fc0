"""What `adapter = "auto"` means."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from adapters.agents import registry
from adapters.agents.contract import Agent, NoSession, Session, Unavailable
from adapters.agents.support.binding import choose_session, same_path
from adapters.agents.support.standalone import standalone_context
from adapters.hooks import hook_set, is_installed
from cw_tui.config.settings import SessionMatch
from cw_tui.store.project import Project

log = logging.getLogger(__name__)


class Choice(NamedTuple):
    adapter: str
    reason: str


async def all_sessions(
    project: Project, adapters: list[str], options: Mapping[str, Mapping[str, Any]] | None = None
) -> list[tuple[str, Session]]:
    """Newest first; `options` is by adapter. An agent whose records cannot be read is passed over with a warning."""

    async def sessions_of(name: str) -> list[tuple[str, Session]]:
        try:
            own = (options or {}).get(name, {})
            adapter = registry.load(name)(standalone_context(project.root, project.state_dir / "looking", options=own))
            return [(name, session) for session in await adapter.sessions()]
        except Exception as error:
            log.warning("Cannot list the conversations of %s: %s", name, error)
            return []

    found = await asyncio.gather(*map(sessions_of, adapters))
    return sorted((pair for pairs in found for pair in pairs), key=lambda pair: -pair[1].updated_at)


def session_wanted(session: str | SessionMatch) -> str | dict[str, Any]:
    """`agent.session` as an adapter takes it."""
    return session if isinstance(session, str) else session.model_dump(exclude_none=True) or "latest"


async def choose_adapter(
    project: Project, cwd: Path, session: str | SessionMatch = "latest", *, to_poke: bool = False
) -> Choice:
    installed = [name for name, program in registry.AUTOMATIC.items() if shutil.which(program)]
    sessions = await all_sessions(project, list(registry.AUTOMATIC))
    if (wanted := session_wanted(session)) not in ("latest", "new"):
        context = standalone_context(cwd, project.state_dir, project=project.root, session=wanted)
        with contextlib.suppress(NoSession):  # the chosen adapter says so, or finds it where its options point
            named = choose_session(context, [each for _, each in sessions])
            return next(Choice(name, f"it has the conversation {each.id}") for name, each in sessions if each is named)
    here = [(name, each) for name, each in sessions if same_path(each.cwd, cwd) and (each.open or name in installed)]
    if not any(each.open for _, each in here) and is_installed(hook_set("cursor"), cwd):
        return Choice("cursor", "cw's hook is installed for it in this folder")
    if here:
        name, newest = min(here, key=lambda pair: not pair[1].open)
        return Choice(
            name, f"it has {'a conversation open' if newest.open else 'the newest conversation'} in this folder"
        )
    if to_poke and session != "new":
        raise _nothing_to_poke(cwd)
    if installed:
        return Choice(installed[0], "it is the first agent that is installed")
    raise Unavailable(
        f"No agent is installed: none of {', '.join(registry.AUTOMATIC.values())} is on PATH. "
        'Install one, or name any program with adapter = "generic-cli" and options.command.'
    )


def require_conversation(agent: Agent, name: str, wanted: object) -> None:
    """A poke has nothing to say to a conversation that has not begun."""
    if name in registry.AUTOMATIC and agent.session is None and agent.channel == "headless" and wanted != "new":
        raise _nothing_to_poke(agent.context.cwd)


def _nothing_to_poke(cwd: Path) -> NoSession:
    return NoSession(
        f"There is no conversation in {cwd} to poke. "
        "Open your agent there, or name one with --session; `cw sessions` lists them."
    )
