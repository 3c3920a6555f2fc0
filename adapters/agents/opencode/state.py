"""opencode's own files, as a confined turn gets them."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from adapters.agents.contract import AgentState

_DEFAULTS = {
    "XDG_DATA_HOME": ".local/share",
    "XDG_CACHE_HOME": ".cache",
    "XDG_CONFIG_HOME": ".config",
    "XDG_STATE_HOME": ".local/state",
}
# A snapshot is a git folder, with settings that git would obey.
_LEFT_OUT = ("log", "locks", "snapshot", "tool-output", "*.db*")


def state_for_turn(env: Mapping[str, str], database: Path) -> AgentState:
    home = Path(env.get("HOME") or Path.home())
    data, cache, *others = (Path(env.get(name) or home / default, "opencode") for name, default in _DEFAULTS.items())
    return AgentState(
        homes=[data, cache, cache / "bin", *others],
        left_out=_LEFT_OUT,
        writable_files=[data / "auth.json"],
        databases=[database],
    )
