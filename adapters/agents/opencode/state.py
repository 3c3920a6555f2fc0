"""opencode's own files, as a confined turn gets them."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from pathlib import Path

from adapters.agents.contract import AgentState
from adapters.git.repository import top_of

_DEFAULTS = {
    "XDG_DATA_HOME": ".local/share",
    "XDG_CACHE_HOME": ".cache",
    "XDG_CONFIG_HOME": ".config",
    "XDG_STATE_HOME": ".local/state",
}
# A snapshot is a git folder, with settings that git would obey.
_LEFT_OUT = ("log", "locks", "snapshot", "tool-output", "*.db*")
# opencode writes this into each of its folders for settings, and does not start if it cannot.
_GITIGNORE = "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore"


def prepare_settings_folders(cwd: Path) -> None:
    """Before a confined turn, for which they are read-only."""
    top = top_of(cwd)
    in_project = (folder for folder in (cwd, *cwd.parents) if folder.is_relative_to(top))
    for folder in (*in_project, Path.home()):
        settings = folder / ".opencode"
        if not settings.is_symlink():
            with contextlib.suppress(OSError), (settings / ".gitignore").open("x", encoding="ascii") as file:
                file.write(_GITIGNORE)


def state_for_turn(env: Mapping[str, str], database: Path) -> AgentState:
    home = Path(env.get("HOME") or Path.home())
    data, cache, *others = (Path(env.get(name) or home / default, "opencode") for name, default in _DEFAULTS.items())
    return AgentState(
        homes=[data, cache, cache / "bin", *others],
        left_out=_LEFT_OUT,
        writable_files=[data / "auth.json"],
        databases=[database],
    )
