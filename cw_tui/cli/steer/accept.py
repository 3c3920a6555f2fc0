"""`cw accept`."""

from __future__ import annotations

import argparse

from cw_tui.cli.flags import add_agent_name, agent_name_of, project_of
from cw_tui.cli.output import say
from cw_tui.cli.setting_flags import request_of
from cw_tui.store.status import project_status


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It runs the verify commands, and prints each change that it takes. An agent cannot call it."
    add_agent_name(parser, "only this agent (default: those with a change that waits for your answer, else all)")


def main(args: argparse.Namespace) -> int:
    from cw_tui.client.backlog.deciding import accept_task
    from cw_tui.client.steer.accept import accept_with_settings

    project = project_of(args)
    name = agent_name_of(args)
    if name and project_status(project)["mode"] == "backlog":
        say(accept_task(project, name))
    else:
        say(accept_with_settings(project, name, request_of(args)))
    return 0
