"""Choosing the conversation that a run binds."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from adapters.agents.contract import Context, NoSession, Session, Unavailable


def choose_session(context: Context, sessions: Sequence[Session]) -> Session | None:
    """Applies `agent.session` to an adapter's `sessions()`. None means: start a new conversation.

    Of several that fit, an open one comes before a closed one, and then the newest. A conversation of another folder
    is chosen only when it is named. Raises `NoSession` or `Unavailable` for one that was named and cannot be had.
    """
    wanted = context.session
    if wanted == "new":
        return None
    if isinstance(wanted, str) and wanted != "latest":
        return _named(context, sessions, wanted)
    table = {} if isinstance(wanted, str) else {key: value for key, value in wanted.items() if value is not None}
    fitting = [s for s in sessions if _fits(context, s, table) and not context.taken(s.id)]
    free = [session for session in fitting if context.join or not session.open]
    if table and not free:
        shown = ", ".join(f"{key} = {value!r}" for key, value in table.items())
        raise NoSession(f"No conversation that cw may use matches agent.session ({shown}). `cw sessions` lists them.")
    return max(free, key=lambda session: (session.open, session.updated_at), default=None)


def require_way_in(context: Context, channel: str, *, may_launch: bool) -> None:
    """Raises `Unavailable` where the settings leave no way in."""
    if not (context.join or may_launch):
        raise Unavailable(
            f'The channel "{channel}" reaches only an open conversation, which --no-join (agent.join = false) forbids. '
            "Drop one of the two."
        )


def require_one_channel(context: Context, whip: str) -> None:
    """Raises `Unavailable` where the channel's two names disagree."""
    if len({context.channel, whip} - {"auto"}) > 1:
        raise Unavailable(f'agent.channel is "{context.channel}", but agent.options.whip is "{whip}". Keep one.')


def same_path(one: str | Path, other: str | Path) -> bool:
    try:
        return bool(one and other) and _resolved(one) == _resolved(other)
    except ValueError:  # it came from an agent's records, and is no path
        return False


def _resolved(path: str | Path) -> str:
    return os.path.normcase(os.path.realpath(path))


def _from_project(context: Context, path: str) -> Path:
    return context.project / os.path.expanduser(path)


def _fits(context: Context, session: Session, table: Mapping[str, Any]) -> bool:
    if "path" in table and not same_path(session.path or "", _from_project(context, table["path"])):
        return False
    if table.get("title", "").casefold() not in session.title.casefold():
        return False
    if table.get("newer_than") and time.time() - session.updated_at > table["newer_than"]:
        return False
    if "cwd" in table:
        return same_path(session.cwd, _from_project(context, table["cwd"]))
    return "path" in table or same_path(session.cwd, context.cwd)


def _named(context: Context, sessions: Sequence[Session], name: str) -> Session:
    path = _from_project(context, name)
    found = (
        [session for session in sessions if session.id.casefold() == name.casefold()]
        or [session for session in sessions if os.path.exists(path) and same_path(session.path or "", path)]
        or [session for session in sessions if name and session.id.casefold().startswith(name.casefold())]
    )
    if not found:
        raise NoSession(f'There is no conversation "{name}". `cw sessions` lists them.')
    if len(found) > 1:
        shown = ", ".join(session.id for session in found[:3])
        raise Unavailable(f'"{name}" fits {len(found)} conversations (such as {shown}). Give more of the id.')
    session = found[0]
    if context.taken(session.id):
        raise Unavailable(f"Another agent of this run has the conversation {session.id}. Give each its own session.")
    if session.open and not context.join:
        raise Unavailable(f"The conversation {session.id} is open in another program. Close it, or drop --no-join.")
    return session
