"""`cw pause`."""

from __future__ import annotations

import argparse

from cw_tui.cli.flags import add_agent_name, agent_name_of, config_of, project_of
from cw_tui.cli.output import confirm
from cw_tui.client.steer.pausing import pause


def configure(parser: argparse.ArgumentParser) -> None:
    add_agent_name(parser, "only this agent (default: all)")


def main(args: argparse.Namespace) -> int:
    confirm(pause(project_of(args), agent_name_of(args), config_of(args)))
    return 0
