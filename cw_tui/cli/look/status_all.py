"""`cw status --all` and `--host`. `client.look.hosts` imports asyncio, so it is loaded only for --host."""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cw_tui.cli.output import fit_to_terminal
from cw_tui.client.look import projects
from cw_tui.client.look.projects import ProjectEntry

if TYPE_CHECKING:
    from cw_tui.client.look.hosts import Host


def show_all_projects(args: argparse.Namespace) -> None:
    hosts = _hosts(args)
    if args.watch:
        from cw_tui.tui.overview.app import open_overview

        open_overview(hosts)
    elif args.json:
        print(json.dumps(projects.as_json(_all_entries(hosts))))
    elif args.line:
        print(f"cw {projects.tally(_all_entries(hosts))}")
    elif hosts:
        _print_each_machine(hosts)
    else:
        _print_projects(projects.local_entries())


def _hosts(args: argparse.Namespace) -> list[Host]:
    if not args.host:
        return []
    from cw_tui.client.look.hosts import Host

    return [Host(name, args.host_cw or "cw") for name in dict.fromkeys(args.host)]


def _all_entries(hosts: Sequence[Host]) -> list[ProjectEntry]:
    entries = projects.local_entries()
    if hosts:
        from cw_tui.client.look.hosts import ask_hosts

        entries += ask_hosts(hosts)
    return entries


def _print_each_machine(hosts: Sequence[Host]) -> None:
    from cw_tui.client.look.hosts import ask_hosts

    def print_host(host: Host, entries: list[ProjectEntry]) -> None:
        print(f"\n{host.name}")
        _print_projects(entries)

    print("this machine")
    _print_projects(projects.local_entries())
    ask_hosts(hosts, on_answer=print_host)


def _print_projects(entries: Sequence[ProjectEntry]) -> None:
    if not entries:
        lines = ["No project has had a run."]
    elif entries[0].path is None:
        unreachable = entries[0]
        lines = [f"{unreachable.glyph} {unreachable.word}: {unreachable.headline}"]
    else:
        lines = [fit_to_terminal("".join(row).rstrip()) for row in projects.table(entries)]
    print("\n".join(lines), flush=True)
