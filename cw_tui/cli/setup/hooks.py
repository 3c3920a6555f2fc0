"""`cw hooks install|uninstall AGENT`."""

from __future__ import annotations

import argparse

from adapters.errors import UsageProblem
from adapters.hooks import AGENTS
from cw_tui.cli.flags import config_of, project_of, refuse_flags
from cw_tui.cli.output import confirm, warn
from cw_tui.cli.setting_flags import settings_of
from cw_tui.client.setup.hooks import HookInstaller

LOOP_LIMIT = 25


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    install = actions.add_parser("install", help="add cw's entries to the agent's hook file in this project")
    install.add_argument("--force", action="store_true", help="rename a broken hook file to .bak and write a new one")
    install.add_argument("--loop-limit", type=int, metavar="N", help=f"Cursor's follow-ups in a row ({LOOP_LIMIT})")
    uninstall = actions.add_parser("uninstall", help="remove cw's entries, and leave all others")
    for action in (install, uninstall):
        action.add_argument("agent", type=str.lower, choices=AGENTS, help="whose hooks")


def main(args: argparse.Namespace) -> int:
    if args.agent != "cursor":
        refuse_flags(args, ["--loop-limit"], "is for Cursor alone. For other agents, set guard.max_rounds")
    if args.action == "install":
        _install(args)
    else:
        _uninstall(args)
    return 0


def _install(args: argparse.Namespace) -> None:
    loop_limit = LOOP_LIMIT if args.loop_limit is None else args.loop_limit
    if loop_limit < 1:
        raise UsageProblem("--loop-limit should be 1 or more.")
    installer = _installer(args)
    for folder in installer.folders:
        path = installer.file_in(folder)
        if installer.install(folder, loop_limit, force=args.force):
            confirm(f"Installed cw's hook in {path}. {installer.hook_set.after_install}".strip())
        else:
            confirm(f"cw's hook is already in {path}.")


def _uninstall(args: argparse.Namespace) -> None:
    installer = _installer(args)
    for folder in installer.folders:
        path = installer.file_in(folder)
        removal = installer.uninstall(folder)
        if removal.was_installed:
            confirm(f"Removed cw's hook from {path}.")
        if removal.is_still_called:
            warn(
                f"A command of your own in {path} calls `cw hook`. It is left as it is: edit that file to take cw out."
            )
        elif not removal.was_installed:
            confirm(f"No hook of cw in {path}.")


def _installer(args: argparse.Namespace) -> HookInstaller:
    return HookInstaller(project_of(args), args.agent, settings_of(args).agents, config_of(args))
