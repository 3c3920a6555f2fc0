"""`cw init`."""

from __future__ import annotations

import argparse

from cw_tui.cli.flags import refuse_flags
from cw_tui.cli.output import confirm
from cw_tui.store.project import existing_folder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The verify commands in cw.toml are found in the project's files. Its linters are run once."
    parser.add_argument("--adapter", "--agent", metavar="ID", help="the agent to write into cw.toml")
    parser.add_argument(
        "--rules", action="store_true", help="only print the rules for an agent that uses the MCP mailbox"
    )


def main(args: argparse.Namespace) -> int:
    refuse_flags(args, ["--config"], "does not go with `cw init`, which always writes cw.toml into the --cwd folder")
    if args.rules:
        refuse_flags(args, ["--adapter"], "does not go with --rules, which writes no settings")
        _print_rules()
    else:
        _create_files(args)
    return 0


def _print_rules() -> None:
    from adapters.agents.mcp_mailbox import RULES

    print(RULES.strip())


def _create_files(args: argparse.Namespace) -> None:
    import asyncio

    from cw_tui.client.start.scaffold import initialise
    from cw_tui.client.start.verify_choice import choose_commands

    folder = existing_folder(args.cwd or ".")
    lines = initialise(folder, args.adapter or "auto", lambda folder: asyncio.run(choose_commands(folder)))
    confirm("\n".join(lines))
    confirm("Next: write the plan, try it with `cw watch`, and start with `cw run`.")
