"""The commands and their flags as plain data, read from the parsers, for completion and the reference."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from adapters.agents import registry
from cw_tui.cli.commands import COMMANDS
from cw_tui.cli.parser import command_parser
from cw_tui.config.settings import JudgeSettings


@dataclass(frozen=True)
class Argument:
    flags: tuple[str, ...]
    """Empty for a positional one."""
    value: str
    """What the help calls its value; empty for a switch."""
    help: str
    choices: tuple[str, ...] = ()
    required: bool = False
    repeats: bool = False
    group: str = ""
    """The title of the help's section, if it has one of its own."""


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    summary: str
    arguments: tuple[Argument, ...]
    subcommands: tuple[Command, ...]
    epilog: str = ""

    def family(self) -> Iterator[Command]:
        yield self
        for subcommand in self.subcommands:
            yield from subcommand.family()


def commands() -> list[Command]:
    return [_command((name,), summary, command_parser(name)) for name, summary in COMMANDS.items()]


def _command(words: tuple[str, ...], summary: str, parser: argparse.ArgumentParser) -> Command:
    own_sections = parser._action_groups[2:]
    groups = {action: group.title or "" for group in own_sections for action in group._group_actions}
    arguments, subcommands = [], []
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            helps = {choice.dest: choice.help or "" for choice in action._choices_actions}
            subcommands += [_command((*words, name), text, action.choices[name]) for name, text in helps.items()]
        elif action.help != argparse.SUPPRESS:
            arguments.append(_argument(action, groups.get(action, "")))
    return Command(words, summary, tuple(arguments), tuple(subcommands), parser.epilog or "")


def _argument(action: argparse.Action, group: str) -> Argument:
    # The settings check these two, so their flags declare no choices.
    from_settings = {
        "adapter": ["auto", *registry.names()],
        "judge": get_args(JudgeSettings.model_fields["kind"].annotation),
    }
    return Argument(
        flags=tuple(action.option_strings),
        value="" if action.nargs == 0 else str(action.metavar or action.dest.upper()),
        help=(action.help or "") % vars(action),
        choices=tuple(map(str, action.choices or from_settings.get(action.dest, ()))),
        required=action.required and action.nargs not in ("*", argparse.REMAINDER),
        repeats=action.nargs in ("*", "+"),
        group=group,
    )
