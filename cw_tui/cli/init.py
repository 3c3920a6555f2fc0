"""`cw init`."""

from __future__ import annotations

import argparse

from adapters.errors import UsageProblem
from cw_tui.cli.common import say
from cw_tui.store.project import existing_folder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The verify commands in cw.toml are found by reading the project's files."
    parser.add_argument("--adapter", "--agent", metavar="ID", default="auto", help="the agent to write into cw.toml")
    parser.add_argument(
        "--rules", action="store_true", help="only print the rules for an agent that uses the MCP mailbox"
    )


def main(args: argparse.Namespace) -> int:
    if args.rules:
        from adapters.agents.mailbox import RULES

        print(RULES.strip())
        return 0
    from cw_tui.client.scaffold import initialise

    if args.config:
        raise UsageProblem("`cw init` always writes cw.toml. Leave out --config; --cwd chooses the folder.")
    lines = initialise(existing_folder(args.cwd or "."), args.adapter)
    if not (args.quiet or args.log_level in ("warn", "error")):
        say("\n".join([*lines, "Next: write the plan, rehearse with `cw watch`, and start with `cw run`."]))
    return 0
