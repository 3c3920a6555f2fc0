"""The flags that override settings, and the request to the engine that they become."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

from adapters.errors import UsageProblem
from cw_tui.cli.flags import config_of, project_of
from cw_tui.client.named_files import find_plan

if TYPE_CHECKING:
    from cw_tui.config.loading import LoadedSettings
    from cw_tui.engine.request import Request

GROUP_TITLE = "in place of the settings"
# The flag's destination, and the setting that it overrides.
_SETTINGS = {
    "adapter": "agent.adapter",
    "session": "agent.session",
    "plan": "plan",
    "judge": "judge.kind",
    "model": "judge.llm.model",
    "max_rounds": "guard.max_rounds",
    "until": "guard.finish_by",
    "dry_run": "runtime.dry_run",
    "auto_approve": "guard.auto_approve",
    "report": "journal.report_file",
    "journal_dir": "journal.dir",
    "state_file": "runtime.state_file",
    "log_level": "runtime.log_level",
}


def add_overrides(parser: argparse.ArgumentParser, *only: str, hide_others: bool = False) -> dict[str, argparse.Action]:
    """Adds all of the flags, or `only` some, and returns them by name.

    With `hide_others` the rest are parsed too, but left out of the help, so that the command can warn about them.
    """
    group = parser.add_argument_group(GROUP_TITLE)
    added = {}

    def add(flag: str, *aliases: str, **options: Any) -> None:
        applies = not only or flag in only
        if not applies:
            options["help"] = argparse.SUPPRESS
        if applies or hide_others:
            added[flag] = group.add_argument(flag, *aliases, **options)

    add("--adapter", "--agent", metavar="ID", help="which agent: claude, codex, ... (`cw adapters`)")
    add("--session", metavar="ID", help="latest, new, or a conversation's id (`cw sessions`)")
    add("--plan", metavar="FILE", help="the plan document")
    add("--judge", metavar="KIND", help="chain, rule, llm or human")
    add("--model", metavar="NAME", help="the model judge's model; naming one allows calls to it")
    add("--max-rounds", metavar="N", type=int, help="how many whips at most")
    add("--until", metavar="HH:MM", help="send no whip after this time of day")
    add("--sandbox", action="store_true", help="confine the verify commands and the agents' turns")
    add("--dry-run", action="store_true", default=None, help="show what would be sent; send nothing")
    add("--auto-approve", action="store_true", default=None, help="grant permission requests")
    add("--no-work-window", "--no-quiet-hours", action="store_true", help="whip at any time of day")
    add("--report", metavar="FILE", help="where the report goes")
    add("--journal-dir", metavar="DIR", help="where the journal goes")
    add("--state-file", metavar="FILE", help="where the copy of the state goes")
    return added


def overrides_of(args: argparse.Namespace) -> dict[str, Any]:
    """In the shape of a settings file."""
    overrides: dict[str, Any] = {}
    for destination, key in _SETTINGS.items():
        value = getattr(args, destination, None)
        if value is not None:
            set_key(overrides, key, value)
    if overrides.get("plan"):
        overrides["plan"] = find_plan(args.plan, args.cwd)
    if getattr(args, "sandbox", False):
        overrides["sandbox"] = {"checks": True, "turns": True}
    if getattr(args, "no_work_window", False):
        set_key(overrides, "guard.work_window", None)
    return overrides


def add_agent_flags(parser: argparse.ArgumentParser) -> None:
    """For the commands that need no settings file."""
    parser.add_argument(
        "--verify", metavar='"A;B"', action="append", help="the commands that must exit 0 (default: found in the files)"
    )
    parser.add_argument("--cmd", metavar='"PROGRAM {text}"', help="use this program as the agent")


def agent_overrides_of(args: argparse.Namespace) -> dict[str, Any]:
    """As `overrides_of`, with the flags of `add_agent_flags`."""
    overrides = overrides_of(args)
    if args.cmd is not None:
        if not args.cmd.strip():
            raise UsageProblem('--cmd is empty. Name the agent\'s program: --cmd "my-agent {text}".')
        set_key(overrides, "agent.adapter", args.adapter or "generic-cli")
        set_key(overrides, "agent.options.command", args.cmd)
    if args.verify:
        from cw_tui.client.start.verify_flag import split_commands

        commands = [command for text in args.verify for command in split_commands(text)]
        set_key(overrides, "evidence.verify", commands)
    return overrides


def set_key(settings: dict[str, Any], dotted_key: str, value: object) -> None:
    *table_names, name = dotted_key.split(".")
    table = settings
    for table_name in table_names:
        table = table.setdefault(table_name, {})
    table[name] = value


def settings_of(args: argparse.Namespace) -> LoadedSettings:
    from cw_tui.config.loading import load_settings

    return load_settings(project_of(args), config_of(args), overrides_of(args))


def request_of(args: argparse.Namespace) -> Request:
    from cw_tui.client.start.run import run_request

    fresh = getattr(args, "fresh", False)
    return run_request(project_of(args), config_of(args), overrides_of(args), fresh=fresh)
