"""`cw mcp --serve`."""

from __future__ import annotations

import argparse
import json
import os

from adapters.errors import UsageProblem
from cw_tui.cli.flags import config_of, project_of
from cw_tui.client.for_agents.environment import restore_withheld_variables, state_variables

WAIT_SECONDS = 45


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--serve", action="store_true", help="speak MCP on stdin and stdout; the agent starts this")
    parser.add_argument("--name", metavar="AGENT", help="whose mailbox, where several agents have one")
    parser.add_argument(
        "--wait", type=float, metavar="SEC", help=f"how long overseer_check waits for a verdict ({WAIT_SECONDS})"
    )


def main(args: argparse.Namespace) -> int:
    if not args.serve:
        raise UsageProblem(
            f"An agent starts this command, with --serve. Add it to the agent's MCP settings:\n{_mcp_settings(args)}"
        )
    restore_withheld_variables()
    project = project_of(args)
    if args.wait is not None and not args.wait > 0:  # also refuses nan
        raise UsageProblem("--wait should be more than 0 seconds.")

    from cw_tui.client.for_agents.mcp_server import MailboxServer

    MailboxServer(project, config_of(args), args.name, args.wait or WAIT_SECONDS).serve()


def _mcp_settings(args: argparse.Namespace) -> str:
    flags = {"--cwd": project_of(args).root, "--config": config_of(args), "--name": args.name, "--wait": args.wait}
    arguments = ["mcp", "--serve"]
    for flag, value in flags.items():
        if value:
            arguments += [flag, str(value)]
    server: dict[str, object] = {"command": "cw", "args": arguments}
    # An agent that is started from a desktop's menu has none of the shell's variables.
    variables = state_variables(os.environ)
    if variables:
        server["env"] = variables
    return json.dumps({"mcpServers": {"cw": server}}, ensure_ascii=False)
