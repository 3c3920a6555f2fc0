"""`agent.options` for Codex."""

from __future__ import annotations

from typing import Literal

from adapters.tables import Table


class CodexOptions(Table):
    sandbox: Literal["read-only", "workspace-write", "danger-full-access"] = "workspace-write"
    """For the turns that cw launches; for a mention's, only if you set it. A joined conversation keeps its own."""
    approval_policy: str | None = None
    """For those turns. Codex saves it in the conversation; unset, it refuses whatever needs approval."""
    model: str | None = None
    """For the turns that cw launches."""
    new_session: bool = False
    """Begin the run in a new conversation, unless `agent.session` names one."""
    codex_bin: str = "codex"
    """The program's name or path."""
    env: dict[str, str] = {}
    """Added to its environment. `CODEX_HOME` also tells cw where to read."""
