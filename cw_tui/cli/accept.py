"""`cw accept`."""

from __future__ import annotations

import argparse
from dataclasses import replace

from cw_tui.cli.common import add_agent_name, agent_name_of, project_of, say
from cw_tui.cli.starting import request_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It runs the verify commands once, to count the tests. A supervised agent cannot call it."
    add_agent_name(parser, "only this agent (default: those whose plan or check was weakened, else all)")


def main(args: argparse.Namespace) -> int:
    from cw_tui.client.control import accept

    request = replace(request_of(args), intent="errand", mode=None, rereads_settings=True)
    say(accept(project_of(args), agent_name_of(args), request))
    return 0
