"""`agent.options` for Cursor."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import model_validator

from adapters.channels.desktop.options import TypingOptions, WindowMatch
from adapters.tables import Duration, Table


class CursorOptions(Table):
    whip: Literal["hooks", "hook", "desktop-bridge", "human-sim", "headless"] | None = None
    """Another name for `agent.channel`."""
    state_db: str | None = None
    """The editor's `state.vscdb`, if it is not in the usual place."""
    stable: Duration = 20
    """Without a hook, a conversation that looks finished must stay the same for this long to count as idle."""
    window_match: WindowMatch | None = None
    """The window for `human-sim`. By default Cursor's, with the project's folder in its title."""
    human_sim: TypingOptions = TypingOptions.model_construct()
    """How `human-sim` types."""
    cursor_bin: str = "cursor"
    """The editor's command, for the desktop bridge."""
    cursor_agent_bin: str = "cursor-agent"
    """The command-line agent, for `headless`."""
    model: str | None = None
    """For `headless`. The editor keeps its own."""
    force: bool = False
    """For `headless`: allow every command that is not denied by name, as `guard.auto_approve` also does."""
    env: dict[str, str] = {}
    """Added to the environment of both programs."""

    @model_validator(mode="after")
    def _require_one_window_match(self) -> Self:
        if self.window_match and not self.human_sim.window_match.is_empty:
            raise ValueError("give window_match or human_sim.window_match, not both")
        return self
