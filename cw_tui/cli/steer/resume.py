"""`cw resume`."""

from __future__ import annotations

import argparse

from cw_tui.cli.flags import add_agent_name, agent_name_of, config_of, project_of
from cw_tui.cli.output import confirm
from cw_tui.client.steer.pausing import resume


def configure(parser: argparse.ArgumentParser) -> None:
    add_agent_name(parser, "only this agent (default: all)")


def main(args: argparse.Namespace) -> int:
    confirm(resume(project_of(args), agent_name_of(args), config_of(args)))
    return 0
