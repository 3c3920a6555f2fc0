"""`cw status`. A status bar runs it every few seconds, so it imports nothing heavy."""

from __future__ import annotations

import argparse
import json

from adapters.errors import UsageProblem
from cw_tui.cli.flags import project_of, refuse_flags
from cw_tui.cli.output import in_terminal
from cw_tui.store.status import project_status


def configure(parser: argparse.ArgumentParser) -> None:
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--watch", action="store_true", help="open the live panel; it starts no engine by itself")
    form.add_argument("--json", action="store_true", help="print JSON, for scripts")
    form.add_argument("--line", action="store_true", help="print one short line, for tmux's status bar")
    parser.add_argument("--all", action="store_true", help="every project on this machine")
    parser.add_argument(
        "--host",
        action="append",
        type=_host,
        metavar="NAME",
        help="also every project on that machine, through your ssh; may be repeated, and implies --all",
    )
    parser.add_argument("--host-cw", metavar="PATH", help="where cw is on those machines, if not on PATH")


def main(args: argparse.Namespace) -> int:
    if args.watch and not in_terminal():
        raise UsageProblem(
            "--watch needs a terminal. Over SSH use `ssh -t`; in a script use `cw status` or `cw status --json`."
        )
    if not args.host:
        refuse_flags(args, ["--host-cw"], "says where cw is on another machine. Name that machine with --host")
    if args.all or args.host:
        from cw_tui.cli.look.status_all import show_all_projects

        show_all_projects(args)
    else:
        _show_project(args)
    return 0


def _show_project(args: argparse.Namespace) -> None:
    project = project_of(args)
    if args.watch:
        from cw_tui.tui.app import open_panel

        open_panel(project)
    elif args.json:
        print(json.dumps(project_status(project)))
    elif args.line:
        from cw_tui.client.look.status_words import status_line

        print(status_line(project_status(project)))
    else:
        from cw_tui.client.look.status_text import project_text

        print(project_text(project_status(project), project))


def _host(name: str) -> str:
    is_one_word = name.isprintable() and name.split() == [name]
    if not is_one_word or name.startswith("-"):
        raise argparse.ArgumentTypeError(f"{name!r} is not a host; give a name as ssh takes it, such as me@box")
    return name
