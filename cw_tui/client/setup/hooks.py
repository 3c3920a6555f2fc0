"""Installing cw's stop hook for one kind of agent, in each folder where such an agent works."""

from __future__ import annotations

import math
import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from adapters import hooks
from adapters.errors import UsageProblem
from cw_tui.store.project import Project

if TYPE_CHECKING:
    from cw_tui.config.settings import AgentEntry

# The agent's tree is verified; then a proof's copy is, and that copy again as a control.
VERIFY_RUNS = 3
SPARE_SECONDS = 300
MAX_TIMEOUT_SECONDS = 24 * 3600


class HookRemoval(NamedTuple):
    was_installed: bool
    is_still_called: bool
    """By a command that the owner wrote."""


class HookInstaller:
    def __init__(self, project: Project, adapter: str, agents: Sequence[AgentEntry], config: Path | None) -> None:
        self._root = project.root
        self._config = config
        self.hook_set = hooks.hook_set(adapter)
        matching = [agent for agent in agents if agent.adapter in (adapter, "auto")]
        folders = [project.root / agent.cwd for agent in matching] or [project.root]
        self.folders = list(dict.fromkeys(folders))
        self._timeout = max(map(_seconds_for_a_round, matching or agents))

    def file_in(self, folder: Path) -> Path:
        return folder / self.hook_set.file

    def install(self, folder: Path, loop_limit: int, *, force: bool) -> bool:
        """False if it was there already."""
        if not folder.is_dir():
            raise UsageProblem(f"There is no directory {folder}. Create it, or correct agent.cwd.")
        command_for = partial(self._command, folder)
        return hooks.install(self.hook_set, folder, command_for, self._timeout, loop_limit, force=force)

    def uninstall(self, folder: Path) -> HookRemoval:
        was_installed = hooks.uninstall(self.hook_set, folder)
        return HookRemoval(was_installed, is_still_called=hooks.is_installed(self.hook_set, folder))

    def _command(self, folder: Path, hook: hooks.Hook) -> str:
        argv = [*_cw_program(), "hook", hook.name]
        if not folder.resolve().is_relative_to(self._root):  # from there, the hook would not find the project
            argv += ["--cwd", str(self._root)]
        if self._config:
            argv += ["--config", str(self._config)]
        return subprocess.list2cmdline(argv) if sys.platform == "win32" else shlex.join(argv)


def _cw_program() -> list[str]:
    """By its full path, since the agent's PATH may lack it."""
    program = os.path.abspath(sys.argv[0])
    if os.path.basename(program) in ("cw", "cw.exe"):
        return [program]
    return [sys.executable, "-P", "-m", "cw_tui"]


def _seconds_for_a_round(agent: AgentEntry) -> int:
    commands = max(1, len(agent.evidence.verify))
    seconds_per_command = agent.evidence.verify_timeout or MAX_TIMEOUT_SECONDS
    seconds = VERIFY_RUNS * commands * seconds_per_command + agent.guard.cooldown + SPARE_SECONDS
    return math.ceil(min(seconds, MAX_TIMEOUT_SECONDS))
