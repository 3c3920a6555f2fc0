"""From the words on the command line to one command and its arguments."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Any, NoReturn

from adapters.errors import UsageProblem
from adapters.text import is_utf8
from cw_tui import __version__
from cw_tui.cli.commands import ALIASES, COMMANDS, GROUPS, module_of
from cw_tui.cli.flags import given_flags
from cw_tui.cli.output import LOG_LEVELS

COMMON_GROUP_TITLE = "every command"
_HELP = {"-h", "--help"}
_VERSION = {"-V", "--version"}
_END_OF_FLAGS = "--"
_OWNERS_NAMED = 3
# An unset shell variable must not turn "this agent" into "all of them", or a choice into the default.
_NEVER_EMPTY = {"AGENT", "ID", "NAME", "FILE", "DIR", "PATH"}


class CommandParser(argparse.ArgumentParser):
    """Raises `UsageProblem` with a hint, where argparse would print its usage and exit."""

    _is_formatting_help = False

    def format_help(self) -> str:
        self._is_formatting_help = True
        return super().format_help()

    def _get_formatter(self) -> argparse.HelpFormatter:
        """argparse makes a formatter for each flag, and imports shutil for a width that only the help needs."""
        if self._is_formatting_help:
            return super()._get_formatter()
        return argparse.HelpFormatter(self.prog, width=80)

    def _get_value(self, action: argparse.Action, arg_string: str) -> Any:
        """argparse has no public hook that sees every value."""
        if action.metavar in _NEVER_EMPTY:
            if not arg_string:
                raise argparse.ArgumentError(action, "it is empty")
            if not is_utf8(arg_string):
                raise argparse.ArgumentError(action, "it is not UTF-8")
        return super()._get_value(action, arg_string)

    def error(self, message: str) -> NoReturn:
        bad_choice = re.search(r"invalid choice: '(.*?)' \(choose from (.*)\)", message)
        if bad_choice:
            typed, choices = bad_choice.groups()
            argument = message.partition(": ")[0]
            message = f'{argument}: "{typed}" is not one of {choices}'.replace("'", "")
            hint = _did_you_mean(typed, re.findall(r"[\w-]+", choices))
        else:
            hint = self._hint_for_unknown_flag(message)
        hint = hint or f"See `{self.prog} --help`."
        raise UsageProblem(f"{message[0].upper()}{message[1:]}. {hint}")

    def _hint_for_unknown_flag(self, message: str) -> str | None:
        first_word = message.removeprefix("unrecognized arguments: ").partition(" ")[0]
        flag = first_word.partition("=")[0]
        if not flag.startswith("-"):
            return None
        owners = [f"`{parser.prog} {flag}`" for parser in _parsers_of(COMMANDS) if _offers(parser, flag)]
        if len(owners) > _OWNERS_NAMED:
            return f"It is a flag of other commands, as in {owners[0]}."
        if owners:
            return f"Did you mean {' or '.join(owners)}?"
        return _did_you_mean(flag, _flags_of(self)) if flag.startswith("--") else None


def parse(argv: list[str]) -> argparse.Namespace:
    command, arguments = _find_command(argv)
    parser = command_parser(command)
    if subcommand_parsers(parser):
        arguments = _with_subcommand_first(command, arguments)
    args = parser.parse_args(arguments)
    level_flags = given_flags(args, ("--quiet", "--verbose", "--log-level"))
    if len(level_flags) > 1:
        raise UsageProblem(f"{' and '.join(level_flags)} each set how much cw prints. Keep one.")
    if args.verbose:
        args.log_level = "debug"
    elif args.quiet:
        args.log_level = "warn"
    return args


def command_parser(command: str) -> argparse.ArgumentParser:
    module = import_module(module_of(command))
    parser = CommandParser(prog=f"cw {command}", description=COMMANDS[command], allow_abbrev=False)
    module.configure(parser)
    _add_common_flags(parser)
    parser.set_defaults(main=module.main, cw_command=command)
    parser.set_defaults(cwd=None, config=None, quiet=False, verbose=False, log_level=None)
    return parser


def subcommand_parsers(parser: argparse.ArgumentParser) -> dict[str, argparse.ArgumentParser]:
    for action in parser._actions:  # argparse has no public way from a parser to its subcommands
        if isinstance(action, argparse._SubParsersAction):
            return action.choices
    return {}


def _parsers_of(commands: Iterable[str]) -> Iterator[argparse.ArgumentParser]:
    """With their subcommands'. Each command is imported only when it is reached."""
    for command in commands:
        parser = command_parser(command)
        yield parser
        yield from subcommand_parsers(parser).values()


def _flags_of(parser: argparse.ArgumentParser) -> dict[str, argparse.Action]:
    return parser._option_string_actions  # argparse has no public list of a parser's flags


def _offers(parser: argparse.ArgumentParser, flag: str) -> bool:
    action = _flags_of(parser).get(flag)
    return action is not None and action.help != argparse.SUPPRESS


def _add_common_flags(parser: argparse.ArgumentParser) -> None:
    """Also on each subcommand, so that they may stand before or after it."""
    add = parser.add_argument_group(COMMON_GROUP_TITLE, argument_default=argparse.SUPPRESS).add_argument
    add("--cwd", metavar="DIR", help="act as if started in this folder")
    add("--config", metavar="FILE", help="the settings file (default: cw.toml, else cw.config.json)")
    add("--quiet", action="store_true", help="print only warnings, errors and results")
    add("--verbose", action="store_true", help="also print every event, and where settings and store are")
    add("--log-level", choices=LOG_LEVELS, help="how much to print; error drops the warnings too")
    for subcommand in subcommand_parsers(parser).values():
        _add_common_flags(subcommand)


def _find_command(argv: list[str]) -> tuple[str, list[str]]:
    """The command and its arguments. For cw's own help and its version, it prints them and exits."""
    position = _end_of_leading_flags(argv, [word for word in argv if word in COMMANDS])
    leading_flags = argv[:position]
    words = argv[position:]
    if _VERSION.intersection(leading_flags + argv[-1:]):
        _print_and_exit(f"cw {__version__}")
    if not words:
        if _HELP.intersection(argv):
            _print_and_exit(_overview())
        return "run", argv

    word, *rest = words
    if word == "help" and rest:
        word = rest[0]
        leading_flags = []
        rest = ["--help"]
    if word == "help":
        _print_and_exit(_overview())
    command = ALIASES.get(word, word)
    if command in COMMANDS:
        return command, leading_flags + rest
    _require_sentence(word)
    return "do", argv


def _with_subcommand_first(command: str, arguments: list[str]) -> list[str]:
    """Only the subcommand knows its flags."""
    position = _end_of_leading_flags(arguments, [command])
    leading_flags = arguments[:position]
    words = arguments[position:]
    return words[:1] + leading_flags + words[1:]


def _end_of_leading_flags(words: list[str], likely_commands: list[str]) -> int:
    position = 0
    while position < len(words) and _is_flag(words[position]):
        flag, *later = words[position:]
        position += 2 if later and _takes_as_value(flag, later[0], likely_commands) else 1
    return position


def _takes_as_value(flag: str, next_word: str, likely_commands: list[str]) -> bool:
    if "=" in flag or flag in (_END_OF_FLAGS, *_HELP, *_VERSION):
        return False
    for parser in _parsers_of([*likely_commands, *COMMANDS]):
        if flag in _flags_of(parser):
            return _flags_of(parser)[flag].nargs != 0
    # It is misspelt, or holds its value as -j2 does. The command that follows can tell which.
    return ALIASES.get(next_word, next_word) not in COMMANDS and not _is_flag(next_word)


def _is_flag(word: str) -> bool:
    """A goal may begin with a dash too: cw "--verbose is ignored; fix it"."""
    return word.startswith("-") and " " not in word.partition("=")[0]


def _require_sentence(word: str) -> None:
    """One English word is more likely a misspelt command than a goal."""
    if word.isascii() and len(word.split()) < 2:
        nearest = _nearest(word.lower(), COMMANDS)
        hint = f"Did you mean `cw {nearest}`?" if nearest else "`cw --help` lists them."
        raise UsageProblem(f'"{word}" is not a command. {hint} A goal is a sentence in quotes: cw "fix the tests".')


def _did_you_mean(word: str, candidates: Iterable[str]) -> str | None:
    nearest = _nearest(word, candidates)
    return f"Did you mean {nearest}?" if nearest else None


def _nearest(word: str, candidates: Iterable[str]) -> str | None:
    import difflib

    matches = difflib.get_close_matches(word, candidates, 1)
    return matches[0] if matches else None


def _overview() -> str:
    lines = [
        "cw keeps coding agents working while you are away, and says done only on evidence.",
        "",
        'usage: cw [COMMAND] [flags]      cw "<goal>" [flags]      (no command: run)',
    ]
    for title, group in GROUPS.items():
        lines += ["", title]
        lines += [f"  {name:<12} {summary}" for name, summary in group.items()]
    lines += ["", "`cw COMMAND --help` lists a command's flags. New here? Try `cw demo`."]
    return "\n".join(lines)


def _print_and_exit(text: str) -> NoReturn:
    print(text)
    sys.exit(0)
