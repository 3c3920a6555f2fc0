"""Which agents there are. An adapter is imported only when it is used, since some packages take a second to load."""

from __future__ import annotations

import sys
import threading
from contextlib import redirect_stdout
from functools import cache
from importlib import import_module

from adapters.agents.contract import Agent, Unavailable

ENTRY_POINT_GROUP = "cw.agents"

BUILT_IN = {
    "claude": "adapters.agents.claude.agent:Claude",
    "codex": "adapters.agents.codex.agent:Codex",
    "opencode": "adapters.agents.opencode.agent:Opencode",
    "dsh": "adapters.agents.dsh.agent:Dsh",
    "dsh-jsonrpc": "adapters.agents.dsh.jsonrpc:DshJsonRpc",
    "cursor": "adapters.agents.cursor.agent:Cursor",
    "acp": "adapters.agents.acp.agent:Acp",
    "tmux": "adapters.agents.tmux:TmuxAgent",
    "human-sim": "adapters.agents.human_sim:HumanSim",
    "generic-cli": "adapters.agents.generic_cli:GenericCli",
    "mcp-mailbox": "adapters.agents.mcp_mailbox:Mailbox",
}

# What `adapter = "auto"` chooses from, in order, with the program that shows each to be installed.
AUTOMATIC = {"dsh": "dsh", "codex": "codex", "claude": "claude", "opencode": "opencode", "cursor": "cursor-agent"}

# Connecting to these starts no process and takes no focus, so a dry run may read their last answer.
QUIET = ("claude", "codex", "opencode", "dsh", "cursor", "generic-cli")

# These can only join a conversation that is open, and a task or a fallback needs a fresh one.
JOINING = ("tmux", "human-sim", "mcp-mailbox")

# Two threads that load at once can each see half of a package, and can leave stdout redirected for good.
_loading_lock = threading.RLock()


@cache
def plugins() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {entry.name: entry.value for entry in entry_points(group=ENTRY_POINT_GROUP) if entry.name not in BUILT_IN}


def names() -> list[str]:
    return [*BUILT_IN, *plugins()]


def exists(name: str) -> bool:
    return name in BUILT_IN or name in plugins()


def load_or_base(name: str) -> type[Agent]:
    """For reading what an agent has printed, also after its plugin was uninstalled."""
    return load(name) if exists(name) else Agent


def load(name: str) -> type[Agent]:
    """Raises `Unavailable` for a broken plugin, so that it stops nothing else."""
    target = BUILT_IN.get(name) or plugins()[name]
    module, _, attribute = target.partition(":")
    try:
        with _loading_lock, redirect_stdout(sys.stderr):  # a plugin's prints would spoil JSON, hooks and MCP
            adapter = getattr(import_module(module), attribute)
    except (Exception, SystemExit) as error:
        raise Unavailable(f'The adapter "{name}" cannot be loaded ({error!r}). Update or uninstall it.') from error
    if not (isinstance(adapter, type) and issubclass(adapter, Agent)):
        raise Unavailable(f'The adapter "{name}" ({target}) is not a subclass of Agent. Update or uninstall it.')
    missing = sorted(adapter.__abstractmethods__)
    if not hasattr(adapter, "Options"):
        missing.append("Options")
    if missing:
        raise Unavailable(f'The adapter "{name}" ({target}) lacks {", ".join(missing)}. Update or uninstall it.')
    return adapter
