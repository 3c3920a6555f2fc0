"""`cw tasks`."""

from __future__ import annotations

import argparse
import json
from typing import TYPE_CHECKING

from cw_tui.cli.flags import config_of, project_of
from cw_tui.cli.output import say, warn
from cw_tui.client.named_files import find_plan

if TYPE_CHECKING:
    from cw_tui.client.backlog.task_list import TaskListing


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "For a file that has had no run, it shows how cw reads it. That writes nothing, and needs no git."
    parser.add_argument(
        "file", nargs="?", metavar="FILE", help="the task list (default: the latest backlog's, else the setting `plan`)"
    )
    parser.add_argument("--tag", metavar="NAME", help="which list of a tagged Taskmaster file (default: master)")
    parser.add_argument("--json", action="store_true", help="print a list, in the file's order")


def main(args: argparse.Namespace) -> int:
    import asyncio

    from cw_tui.client.backlog.task_list import list_tasks, task_as_json

    file = find_plan(args.file, args.cwd) if args.file else None
    listing = asyncio.run(list_tasks(project_of(args), config_of(args), file, args.tag))
    if args.json:
        print(json.dumps([task_as_json(listing.tasks, task) for task in listing.tasks]))
    else:
        _print_for_people(listing)
    for warning in listing.warnings:
        warn(warning)
    return 0


def _print_for_people(listing: TaskListing) -> None:
    import shutil
    import textwrap

    from cw_tui.client.backlog.task_table import joined_groups, task_table

    width = shutil.get_terminal_size().columns

    def wrapped(sentences: list[str]) -> list[str]:
        return [textwrap.fill(sentence, width, break_on_hyphens=False) for sentence in sentences]

    paragraphs = [
        wrapped([listing.headline]),
        task_table(listing.tasks, width),
        wrapped([*joined_groups(listing.tasks), *listing.next_steps]),
    ]
    say("\n\n".join("\n".join(lines) for lines in paragraphs if lines))
