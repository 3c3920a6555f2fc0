"""Keeping cw's own secrets from the agents, and for the next engine.

An agent's hook or MCP server revives an engine that has died. It has the agent's environment, which lacks the
variables of the notification addresses. So each engine leaves them in an owner-only file until it ends in good order.
"""

from __future__ import annotations

import contextlib
import json
from pathlib import Path

from adapters.private_files import write_private
from adapters.process.withheld import own_environment, restore_withheld
from cw_tui.config.loading import LoadedSettings
from cw_tui.config.secrets import withhold_own_secrets
from cw_tui.store.project import Project


def hide_own_secrets(project: Project, loaded: LoadedSettings, *, is_revived: bool) -> None:
    names = withhold_own_secrets(loaded)
    if is_revived:
        with contextlib.suppress(OSError, ValueError):  # no engine has died, or it had none
            restore_withheld(json.loads(_file(project).read_bytes()))
    variables = {name: value for name, value in own_environment().items() if name in names}
    with contextlib.suppress(OSError):  # on a full disk this engine can still notify
        if variables:
            write_private(_file(project), variables)
        else:
            forget_own_secrets(project)


def forget_own_secrets(project: Project) -> None:
    _file(project).unlink(missing_ok=True)


def _file(project: Project) -> Path:
    return project.state_dir / "notify-variables.json"
