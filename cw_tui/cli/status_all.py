"""`cw status --all` and `--host`."""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from cw_tui.cli.common import fitted
from cw_tui.client import projects
from cw_tui.client.projects import Entry

if TYPE_CHECKING:
    from cw_tui.client.hosts import Host


def show_all(args: argparse.Namespace) -> None:
    hosts = _hosts(args) if args.host else []
    if args.watch:
        from cw_tui.tui.overview.app import open_overview

        open_overview(hosts)
        return
    entries = projects.local_entries()
    if args.json or args.line:
        entries += _ask(hosts, lambda host, found: None)
        print(json.dumps(projects.as_json(entries)) if args.json else f"cw {projects.tally(entries)}")
    else:
        _print_machine("this machine" if hosts else "", entries)
        _ask(hosts, lambda host, found: _print_machine(f"\n{host.name}", found))


def _hosts(args: argparse.Namespace) -> list[Host]:
    from cw_tui.client.hosts import Host

    return [Host(name, args.host_cw or "cw") for name in dict.fromkeys(args.host)]


def _ask(hosts: Sequence[Host], answered: Callable[[Host, list[Entry]], None]) -> list[Entry]:
    """All at once. Each is passed on as it answers, so that a slow one holds up no other."""
    if not hosts:
        return []
    import asyncio

    async def ask(host: Host) -> list[Entry]:
        answered(host, found := await host.entries())
        return found

    async def ask_all() -> list[list[Entry]]:
        return await asyncio.gather(*map(ask, hosts))

    return [entry for found in asyncio.run(ask_all()) for entry in found]


def _print_machine(title: str, entries: Sequence[Entry]) -> None:
    if not entries:
        lines = ["No project has had a run."]
    elif entries[0].path is None:
        lines = [f"{entries[0].glyph} {entries[0].word}: {entries[0].news}"]
    else:
        lines = [fitted("".join(row).rstrip()) for row in projects.table(entries)]
    print(*[title] * bool(title), *lines, sep="\n", flush=True)
