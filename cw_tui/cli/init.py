"""`cw init`."""

from __future__ import annotations

import argparse

from cw_tui.cli.common import confirm, refuse_flags
from cw_tui.store.project import existing_folder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The verify commands in cw.toml are found by reading the project's files."
    parser.add_argument("--adapter", "--agent", metavar="ID", help="the agent to write into cw.toml")
    parser.add_argument(
        "--rules", action="store_true", help="only print the rules for an agent that uses the MCP mailbox"
    )


def main(args: argparse.Namespace) -> int:
    refuse_flags(args, ["--config"], "does not go with `cw init`, which always writes cw.toml into the --cwd folder")
    if args.rules:
        refuse_flags(args, ["--adapter"], "does not go with --rules, which writes no settings")
        from adapters.agents.mailbox import RULES

        print(RULES.strip())
        return 0
    from cw_tui.client.scaffold import initialise

    lines = initialise(existing_folder(args.cwd or "."), args.adapter or "auto")
    confirm("\n".join([*lines, "Next: write the plan, rehearse with `cw watch`, and start with `cw run`."]))
    return 0
