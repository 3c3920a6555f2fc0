"""`cw hooks install|uninstall AGENT`."""

from __future__ import annotations

import argparse
import math
import os
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from adapters import hooks
from adapters.errors import UsageProblem
from cw_tui.cli.common import config_of, confirm, project_of, refuse_flags, settings_of, warn

if TYPE_CHECKING:
    from cw_tui.config.settings import AgentEntry

# The agent's tree is verified; then a proof's copy is, and that copy again as a control.
VERIFY_RUNS = 3
LOOP_LIMIT = 25
SPARE_SECONDS, UNLIMITED_SECONDS = 300, 24 * 3600


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    install = actions.add_parser("install", help="add cw's entries to the agent's hook file in this project")
    install.add_argument(
        "--force", action="store_true", help="set a broken hook file aside as .bak and write a new one"
    )
    install.add_argument("--loop-limit", type=int, metavar="N", help=f"Cursor's follow-ups in a row ({LOOP_LIMIT})")
    uninstall = actions.add_parser("uninstall", help="take cw's entries out again, and leave all others")
    for action in (install, uninstall):
        action.add_argument("agent", type=str.lower, choices=hooks.AGENTS, help="whose hooks")


def main(args: argparse.Namespace) -> int:
    if args.agent != "cursor":
        refuse_flags(args, ["--loop-limit"], "is for Cursor alone. For other agents, set guard.max_rounds")
    if args.action == "install" and args.loop_limit is not None and args.loop_limit < 1:
        raise UsageProblem("--loop-limit should be 1 or more.")
    hook_set, root, agents = hooks.hook_set(args.agent), project_of(args).root, settings_of(args).agents
    meant = [agent for agent in agents if agent.adapter in (args.agent, "auto")]
    timeout = max(map(_timeout, meant or agents))
    for folder in dict.fromkeys([root / agent.cwd for agent in meant] or [root]):
        path = folder / hook_set.file
        if args.action == "uninstall":
            _uninstall(hook_set, folder)
        elif not folder.is_dir():
            raise UsageProblem(f"There is no directory {folder}. Create it, or correct agent.cwd.")
        elif hooks.install(
            hook_set, folder, partial(_command, args, folder), timeout, args.loop_limit or LOOP_LIMIT, force=args.force
        ):
            confirm(f"Installed cw's hook in {path}. {hook_set.after_install}".strip())
        else:
            confirm(f"cw's hook is already in {path}.")
    return 0


def _uninstall(hook_set: hooks.HookSet, folder: Path) -> None:
    path = folder / hook_set.file
    was_there = hooks.uninstall(hook_set, folder)
    if was_there:
        confirm(f"Removed cw's hook from {path}.")
    if hooks.is_installed(hook_set, folder):
        warn(f"A command of your own in {path} calls `cw hook`. It is left as it is: edit that file to take cw out.")
    elif not was_there:
        confirm(f"No hook of cw in {path}.")


def _timeout(agent: AgentEntry) -> int:
    """The hook waits for a whole round."""
    evidence = agent.evidence
    verifying = VERIFY_RUNS * max(1, len(evidence.verify)) * (evidence.verify_timeout or UNLIMITED_SECONDS)
    return math.ceil(min(verifying + agent.guard.cooldown + SPARE_SECONDS, UNLIMITED_SECONDS))


def _command(args: argparse.Namespace, folder: Path, hook: hooks.Hook) -> str:
    """By its full path, since the agent's PATH may lack it."""
    program = os.path.abspath(sys.argv[0])
    argv = [program] if os.path.basename(program) in ("cw", "cw.exe") else [sys.executable, "-P", "-m", "cw_tui"]
    argv += ["hook", hook.name]
    root = project_of(args).root
    if not folder.resolve().is_relative_to(root):  # from there, the hook would not find the project
        argv += ["--cwd", str(root)]
    if config := config_of(args):
        argv += ["--config", str(config)]
    return subprocess.list2cmdline(argv) if sys.platform == "win32" else shlex.join(argv)
