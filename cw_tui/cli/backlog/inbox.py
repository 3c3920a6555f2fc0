"""`cw inbox`."""

from __future__ import annotations

import argparse
import json

from cw_tui.cli.flags import project_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a list, for scripts")


def main(args: argparse.Namespace) -> int:
    import asyncio

    from cw_tui.client.backlog.view import require_backlog

    items = []
    for task in asyncio.run(require_backlog(project_of(args))).tasks:
        actions = [f"cw accept {task.id}", f'cw answer {task.id} "TEXT"', f"cw drop {task.id}"]
        if task.question:
            items.append(
                {"id": task.id, "kind": task.question.kind, "question": task.question.text, "actions": actions}
            )
        elif task.awaits_review and task.landing:
            items.append(
                {"id": task.id, "kind": "review", "question": "\n".join(task.landing.review), "actions": actions}
            )
    print(json.dumps(items))
    return 0
