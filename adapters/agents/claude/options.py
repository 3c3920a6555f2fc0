"""`agent.options` for Claude Code."""

from __future__ import annotations

from adapters.tables import Duration, Table


class ClaudeOptions(Table):
    permission_mode: str = "acceptEdits"
    """For the turns that cw launches; for a mention's, only if you set it. A joined conversation keeps its own."""
    allowed_tools: list[str] | None = None
    """Permission rules for those turns, such as `"Bash(git *)"`. Unset, a whip may run the verify commands."""
    model: str | None = None
    """For the turns that cw launches."""
    new_session: bool = False
    """Begin the run in a new conversation, unless `agent.session` names one."""
    background_wait: Duration | None = None
    """How long cw waits for a background command after the answer: unset, 2m if joined and 5m if headless."""
    claude_bin: str = "claude"
    """The program's name or path."""
    env: dict[str, str] = {}
    """Added to its environment. `CLAUDE_CONFIG_DIR` also tells cw where to read."""
