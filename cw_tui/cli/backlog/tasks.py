"""`cw tasks`."""

from __future__ import annotations

import argparse
import json

from cw_tui.cli.flags import project_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a list, in the file's order")


def main(args: argparse.Namespace) -> int:
    import asyncio

    from cw_tui.client.backlog.task_list import task_as_json
    from cw_tui.client.backlog.view import require_backlog

    backlog = asyncio.run(require_backlog(project_of(args))).tasks
    print(json.dumps([task_as_json(backlog, task) for task in backlog]))
    return 0
