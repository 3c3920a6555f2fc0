"""`cw pr`."""

from __future__ import annotations

import argparse

from cw_tui.cli.flags import project_of
from cw_tui.cli.output import say, warn


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Its text has the tasks, their grades and the evidence, and nothing of the conversations. "
        "A second call updates the pull request. An agent cannot call it."
    )


def main(args: argparse.Namespace) -> int:
    import asyncio

    from cw_tui.client.backlog.pull_request import open_pull_request

    outcome = asyncio.run(open_pull_request(project_of(args)))
    say("\n".join(outcome.lines))
    for warning in outcome.warnings:
        warn(warning)
    return 0
