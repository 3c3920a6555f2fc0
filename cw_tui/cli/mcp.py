"""`cw mcp --serve`."""

from __future__ import annotations

import argparse
import json
import os

from adapters.errors import UsageProblem
from adapters.process.inheritance import withheld_variables
from cw_tui.cli.common import config_of, project_of
from cw_tui.client.running_engine import state_variables

WAIT = 45
# Codex gives its MCP servers only a few variables. Without these, this process would keep a store and start an engine
# of its own, miss that cw began the turn, or run the verify commands in another environment.
NEEDED_VARIABLES = ("CW_", "XDG_", "PATH", "VIRTUAL_ENV", "CONDA_PREFIX")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--serve", action="store_true", help="speak MCP on stdin and stdout; the agent starts this")
    parser.add_argument("--name", metavar="AGENT", help="whose mailbox, where several agents have one")
    parser.add_argument(
        "--wait", type=float, metavar="SEC", help=f"how long overseer_check waits for a verdict ({WAIT})"
    )


def main(args: argparse.Namespace) -> int:
    if args.serve:
        os.environ.update(withheld_variables(NEEDED_VARIABLES))
    project = project_of(args)
    if not args.serve:
        given = {"--cwd": project.root, "--config": config_of(args), "--name": args.name, "--wait": args.wait}
        flags = [str(part) for flag, value in given.items() if value for part in (flag, value)]
        entry: dict[str, object] = {"command": "cw", "args": ["mcp", "--serve", *flags]}
        # An agent that is started from a desktop's menu has none of the shell's variables.
        place = state_variables(os.environ)
        entry |= {"env": place} if place else {}
        raise UsageProblem(
            "An agent starts this command, with --serve. Add it to the agent's MCP settings:\n"
            + json.dumps({"mcpServers": {"cw": entry}}, ensure_ascii=False)
        )
    if args.wait is not None and not args.wait > 0:
        raise UsageProblem("--wait should be more than 0 seconds.")
    from cw_tui.client.mcp_server import MailboxServer

    MailboxServer(project, config_of(args), args.name, args.wait or WAIT).serve()
