"""`cw accept`."""

from __future__ import annotations

import argparse

from cw_tui.cli.backlog.decided import tell_and_offer_to_go_on
from cw_tui.cli.flags import add_agent_name, agent_name_of, project_of
from cw_tui.cli.output import say
from cw_tui.cli.setting_flags import request_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "In a backlog run, `cw accept ID` approves that task's change as `cw inbox` shows it. "
        "In a plan run it runs the verify commands. It prints each change that it takes, "
        "also one that loosens the sandbox. An agent cannot call it."
    )
    add_agent_name(
        parser, "a task's id; in a plan run only this agent (default: those with a change that waits for you, else all)"
    )


def main(args: argparse.Namespace) -> int:
    from cw_tui.client.backlog.deciding import accept_task
    from cw_tui.client.steer.accept import accept_with_settings, is_about_a_task
    from cw_tui.client.steer.accept_sandbox import accept_sandbox

    project = project_of(args)
    name = agent_name_of(args)
    receipt = None if name else accept_sandbox(project, request_of(args))
    if receipt:
        say(receipt)
        return 0
    if is_about_a_task(project, name):
        return tell_and_offer_to_go_on(project, accept_task(project, name))
    say(accept_with_settings(project, name, request_of(args)))
    return 0
