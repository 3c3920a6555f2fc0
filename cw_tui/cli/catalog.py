"""The commands and their flags as plain data, for the completion scripts and the reference.

argparse has no public way to read a parser back, so this module reads its private lists.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from adapters.agents import registry
from cw_tui.cli.commands import COMMANDS
from cw_tui.cli.parser import command_parser
from cw_tui.config.settings import JudgeSettings

# "positional arguments" and "options"
DEFAULT_SECTIONS = 2


@dataclass(frozen=True)
class ArgumentSpec:
    flags: tuple[str, ...]
    """Empty for a positional argument."""
    metavar: str
    """Empty for a switch."""
    help: str
    choices: tuple[str, ...] = ()
    required: bool = False
    repeats: bool = False
    section: str = ""
    """Its title in the help, unless it is one of argparse's own."""


@dataclass(frozen=True)
class CommandSpec:
    words: tuple[str, ...]
    summary: str
    arguments: tuple[ArgumentSpec, ...]
    subcommands: tuple[CommandSpec, ...]
    epilog: str = ""

    @property
    def full_name(self) -> str:
        return " ".join(("cw", *self.words))

    def walk(self) -> Iterator[CommandSpec]:
        """This command, and all below it."""
        yield self
        for subcommand in self.subcommands:
            yield from subcommand.walk()


def command_specs() -> dict[str, CommandSpec]:
    return {name: _command_spec((name,), summary, command_parser(name)) for name, summary in COMMANDS.items()}


def _command_spec(words: tuple[str, ...], summary: str, parser: argparse.ArgumentParser) -> CommandSpec:
    arguments = []
    subcommands = []
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for choice in action._choices_actions:
                name = choice.dest
                subcommands.append(_command_spec((*words, name), choice.help or "", action.choices[name]))
        elif action.help != argparse.SUPPRESS:
            arguments.append(_argument_spec(action, _section_of(parser, action)))
    return CommandSpec(words, summary, tuple(arguments), tuple(subcommands), parser.epilog or "")


def _section_of(parser: argparse.ArgumentParser, action: argparse.Action) -> str:
    for group in parser._action_groups[DEFAULT_SECTIONS:]:
        if action in group._group_actions:
            return group.title or ""
    return ""


def _argument_spec(action: argparse.Action, section: str) -> ArgumentSpec:
    is_switch = action.nargs == 0
    may_be_empty = action.nargs in ("*", argparse.REMAINDER)
    return ArgumentSpec(
        flags=tuple(action.option_strings),
        metavar="" if is_switch else str(action.metavar or action.dest.upper()),
        help=(action.help or "") % vars(action),
        choices=_choices(action),
        required=action.required and not may_be_empty,
        repeats=action.nargs in ("*", "+"),
        section=section,
    )


def _choices(action: argparse.Action) -> tuple[str, ...]:
    # The settings check --adapter and --judge, so those flags declare no choices.
    if action.dest == "adapter":
        return ("auto", *registry.names())
    if action.dest == "judge":
        return get_args(JudgeSettings.model_fields["kind"].annotation)
    return tuple(map(str, action.choices or ()))
