"""`cw stop`."""

from __future__ import annotations

import argparse

from cw_tui.cli.flags import add_agent_name, agent_name_of, project_of
from cw_tui.cli.output import confirm


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A conversation that cw joined is left running. `cw run` continues from where the run stopped."
    add_agent_name(parser, "only this agent (default: the whole run)")


def main(args: argparse.Namespace) -> int:
    from cw_tui.client.steer.control import stop

    confirm(stop(project_of(args), agent_name_of(args)))
    return 0
