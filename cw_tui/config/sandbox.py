"""The `[sandbox]` table."""

from __future__ import annotations

from pydantic import StrictBool

from adapters.tables import Table


class SandboxSettings(Table):
    checks: StrictBool | None = None
    """Confine the verify commands. The default is on in a backlog run, wherever the sandbox can be had."""
    turns: StrictBool = False
    """Confine the turns that cw launches, and `backlog.setup`. The turns then run without approval prompts."""
    writable: list[str] = []
    """Paths that may be written, besides the workspace, a private /tmp, tools' caches and the agent's own state."""
    hidden: list[str] = []
    """Paths that may not be read, besides ~/.ssh, cloud and git credentials, and cw's store and secrets."""
    network: StrictBool = True
    """Leave the network open."""
