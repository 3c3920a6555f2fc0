"""The banner's line about the sandbox."""

from __future__ import annotations

from pathlib import Path

from cw_tui.client.start.goal_choices import GoalChoice
from cw_tui.config.sandbox import SandboxSettings
from cw_tui.core.sandbox import confined_in_words
from cw_tui.engine.sandbox.settings import obstacle_to, require_sandbox


def describe_sandbox(sandbox: SandboxSettings, project: Path, *, is_backlog: bool) -> GoalChoice:
    """Raises the `Problem` that the start would."""
    require_sandbox(sandbox, project)
    obstacle = obstacle_to(sandbox) if is_backlog and sandbox.checks is None else None
    if obstacle:
        reason = obstacle.cause
    elif sandbox.turns:
        reason = "see [sandbox]"
    elif sandbox.checks:
        reason = "--sandbox confines the turns too"
    else:
        reason = "--sandbox confines checks and turns"
    return GoalChoice("sandbox", confined_in_words(sandbox.confined), reason)
