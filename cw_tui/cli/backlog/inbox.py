"""`cw inbox`."""

from __future__ import annotations

import argparse
import json
import textwrap
from typing import TYPE_CHECKING

from adapters.text import one_line, plain
from cw_tui.cli.flags import project_of
from cw_tui.cli.output import say

if TYPE_CHECKING:
    from cw_tui.engine.output.inbox_items import InboxItem


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a list, for scripts")


def main(args: argparse.Namespace) -> int:
    import asyncio

    from cw_tui.client.backlog.inbox import item_as_json, read_inbox

    inbox = asyncio.run(read_inbox(project_of(args)))
    if args.json:
        print(json.dumps([item_as_json(item) for item in inbox.items]))
    elif inbox.items:
        say("\n\n".join(map(_item_text, inbox.items)))
    else:
        say("\n".join(["No question waits for you.", *inbox.next_steps]))
    return 0


def _item_text(item: InboxItem) -> str:
    title = f": {item.title}" if item.title else ""
    lines = [one_line(f"▲ {item.subject} ({item.kind}){title}", 400), _quoted(item.question)]
    if item.diff:
        lines += ["  │", _quoted(item.diff)]
    width = max(len(action.command) for action in item.actions)
    lines += [f"  {action.command:<{width}}  {action.effect}" for action in item.actions]
    return "\n".join(lines)


def _quoted(text: str) -> str:
    """Each line is marked, so that an agent's words cannot pass for one of cw's commands."""
    return textwrap.indent(plain(text).rstrip(), "  │ ", lambda line: True)
