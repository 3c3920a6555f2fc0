"""Choosing the conversation that a run binds."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from adapters.agents.contract import Context, NoSession, Session, Unavailable


def named_session(context: Context) -> str | None:
    """`agent.session`, if it names one conversation: by its id, a prefix of that, or its path."""
    if isinstance(context.session, str) and context.session not in ("latest", "new"):
        return context.session
    return None


def choose_session(context: Context, sessions: Sequence[Session]) -> Session | None:
    """Applies `agent.session` to an adapter's `sessions()`. None means: start a new conversation.

    Of several that match, an open one comes before a closed one, and then the newest. A conversation of another folder
    is chosen only when it is named. Raises `NoSession` or `Unavailable` if one was asked for and cannot be used.
    """
    wanted = context.session
    if wanted == "new":
        return None
    if wanted == "latest":
        return _best_match(context, sessions, {})
    if isinstance(wanted, str):
        return _choose_by_name(context, sessions, wanted)
    return _choose_by_filters(context, sessions, wanted)


def require_join_or_launch(context: Context, channel: str, *, may_launch: bool) -> None:
    """Raises `Unavailable` where the settings forbid both joining and launching."""
    if not (context.join or may_launch):
        raise Unavailable(
            f'The channel "{channel}" reaches only an open conversation, which --no-join (agent.join = false) forbids. '
            "Drop one of the two."
        )


def require_one_channel(context: Context, whip: str) -> None:
    """Raises `Unavailable` where the two settings that name a channel disagree."""
    named_channels = {context.channel, whip} - {"auto"}
    if len(named_channels) > 1:
        raise Unavailable(f'agent.channel is "{context.channel}", but agent.options.whip is "{whip}". Keep one.')


def same_path(one: str | Path, other: str | Path) -> bool:
    if not (one and other):
        return False
    try:
        return _resolved(one) == _resolved(other)
    except ValueError:  # it came from an agent's records, and is not a valid path
        return False


def _resolved(path: str | Path) -> str:
    return os.path.normcase(os.path.realpath(path))


def _from_project(context: Context, path: str) -> Path:
    return context.project / os.path.expanduser(path)


def _choose_by_filters(context: Context, sessions: Sequence[Session], table: Mapping[str, Any]) -> Session | None:
    filters = {key: value for key, value in table.items() if value is not None}
    best = _best_match(context, sessions, filters)
    if filters and best is None:
        shown = ", ".join(f"{key} = {value!r}" for key, value in filters.items())
        raise NoSession(f"No conversation that cw may use matches agent.session ({shown}). `cw sessions` lists them.")
    return best


def _best_match(context: Context, sessions: Sequence[Session], filters: Mapping[str, Any]) -> Session | None:
    matching = [session for session in sessions if _matches(context, session, filters)]
    usable = [session for session in matching if not _why_unusable(context, session)]
    return max(usable, key=lambda session: (session.open, session.updated_at), default=None)


def _matches(context: Context, session: Session, filters: Mapping[str, Any]) -> bool:
    if "path" in filters and not same_path(session.path or "", _from_project(context, filters["path"])):
        return False
    if filters.get("title", "").casefold() not in session.title.casefold():
        return False
    max_age = filters.get("newer_than")
    if max_age and time.time() - session.updated_at > max_age:
        return False
    if "cwd" in filters:
        return same_path(session.cwd, _from_project(context, filters["cwd"]))
    return "path" in filters or same_path(session.cwd, context.cwd)


def _choose_by_name(context: Context, sessions: Sequence[Session], name: str) -> Session:
    found = _with_id(sessions, name) or _at_path(sessions, _from_project(context, name)) or _with_prefix(sessions, name)
    if not found:
        raise NoSession(f'There is no conversation "{name}". `cw sessions` lists them.')
    if len(found) > 1:
        shown = ", ".join(session.id for session in found[:3])
        raise Unavailable(f'"{name}" fits {len(found)} conversations (such as {shown}). Give more of the id.')
    reason = _why_unusable(context, found[0])
    if reason:
        raise Unavailable(reason)
    return found[0]


def _with_id(sessions: Sequence[Session], session_id: str) -> list[Session]:
    return [session for session in sessions if session.id.casefold() == session_id.casefold()]


def _at_path(sessions: Sequence[Session], path: Path) -> list[Session]:
    if not os.path.exists(path):
        return []
    return [session for session in sessions if same_path(session.path or "", path)]


def _with_prefix(sessions: Sequence[Session], prefix: str) -> list[Session]:
    if not prefix:
        return []
    return [session for session in sessions if session.id.casefold().startswith(prefix.casefold())]


def _why_unusable(context: Context, session: Session) -> str:
    if context.taken(session.id):
        return f"Another agent of this run has the conversation {session.id}. Give each its own session."
    if session.open and context.sandbox:
        return f"The conversation {session.id} is open in another program, outside the sandbox. Close it."
    if session.open and not context.join:
        return f"The conversation {session.id} is open in another program. Close it, or drop --no-join."
    return ""
