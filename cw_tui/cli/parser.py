"""From the words on the command line to one command and its arguments."""

from __future__ import annotations

import argparse
import re
import sys
from importlib import import_module
from typing import Any, NoReturn

from adapters.errors import UsageProblem
from adapters.text import is_utf8
from cw_tui import __version__
from cw_tui.cli.commands import ALIASES, COMMANDS, GROUPS, module_of
from cw_tui.cli.common import LOG_LEVELS, given_flags

# The flags that may stand before the command and take no value.
_SWITCHES = {
    *("--quiet", "--verbose", "--dry-run", "--auto-approve", "--no-quiet-hours", "--fresh", "--headless"),
    *("--detach", "--exit-on-pause", "--plan-only", "--no-join", "--json", "-h", "--help", "-V", "--version", "--"),
}
# An unset shell variable must not turn "this agent" into "all of them", or a choice into the default.
_NEVER_EMPTY = {"AGENT", "ID", "NAME", "FILE", "DIR", "PATH"}


class Parser(argparse.ArgumentParser):
    _formats_help = False

    def format_help(self) -> str:
        self._formats_help = True
        return super().format_help()

    def _get_formatter(self) -> argparse.HelpFormatter:
        """argparse makes one for each flag, and imports shutil for a width that only the help needs."""
        return super()._get_formatter() if self._formats_help else argparse.HelpFormatter(self.prog, width=80)

    def _get_value(self, action: argparse.Action, arg_string: str) -> Any:
        if not arg_string and action.metavar in _NEVER_EMPTY:
            raise argparse.ArgumentError(action, "it is empty")
        if action.metavar in _NEVER_EMPTY and not is_utf8(arg_string):
            raise argparse.ArgumentError(action, "it is not UTF-8")
        return super()._get_value(action, arg_string)

    def error(self, message: str) -> NoReturn:
        import difflib

        flag = message.removeprefix("unrecognized arguments: ").partition(" ")[0].partition("=")[0]
        near = difflib.get_close_matches(flag, self._option_string_actions, 1) if flag.startswith("--") else []
        if choice := re.search(r"invalid choice: '(.*?)' \(choose from (.*)\)", message):
            message = f'{message.partition(": ")[0]}: "{choice[1]}" is not one of {choice[2]}'.replace("'", "")
            near = difflib.get_close_matches(choice[1], re.findall(r"[\w-]+", choice[2]), 1)
        hint = f"Did you mean {near[0]}?" if near else f"See `{self.prog} --help`."
        raise UsageProblem(f"{message[0].upper()}{message[1:]}. {hint}")


def command_parser(command: str) -> argparse.ArgumentParser:
    module = import_module(module_of(command))
    parser = Parser(prog=f"cw {command}", description=COMMANDS[command], allow_abbrev=False)
    module.configure(parser)
    add_common_flags(parser)
    parser.set_defaults(main=module.main, cw_command=command)
    parser.set_defaults(cwd=None, config=None, quiet=False, verbose=False, log_level=None)
    return parser


def add_common_flags(parser: argparse.ArgumentParser) -> None:
    """Also on each subcommand, so that they may stand before or after it."""
    group = parser.add_argument_group("every command", argument_default=argparse.SUPPRESS)
    flags: dict[str, dict[str, object]] = {
        "--cwd": {"metavar": "DIR", "help": "act as if started in this folder"},
        "--config": {"metavar": "FILE", "help": "the settings file (default: cw.toml, else cw.config.json)"},
        "--quiet": {"action": "store_true", "help": "print only warnings, errors and results"},
        "--verbose": {
            "action": "store_true",
            "help": "also print every event, and where settings and store are",
        },
        "--log-level": {"choices": LOG_LEVELS, "help": "how much to print; error drops the warnings too"},
    }
    for flag, options in flags.items():
        if flag not in parser._option_string_actions:
            group.add_argument(flag, **options)  # type: ignore[arg-type]
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for subcommand in {id(each): each for each in action.choices.values()}.values():
                add_common_flags(subcommand)


def parse(argv: list[str]) -> argparse.Namespace:
    args = _arguments(argv)
    if len(levels := given_flags(args, ("--quiet", "--verbose", "--log-level"))) > 1:
        raise UsageProblem(f"{' and '.join(levels)} each set how much cw prints. Keep one.")
    args.log_level = "debug" if args.verbose else "warn" if args.quiet else args.log_level
    return args


def _arguments(argv: list[str]) -> argparse.Namespace:
    position = _first_word(argv)
    leading = argv[:position]
    if {"-V", "--version"} & set(leading) or argv[-1:] in (["-V"], ["--version"]):
        print(f"cw {__version__}")
        sys.exit(0)
    word = argv[position] if position < len(argv) else None
    rest = argv[position + 1 :]
    if word == "help" and rest:
        word, rest = rest[0], ["--help"]
    if word == "help" or (word is None and {"-h", "--help"} & set(argv)):
        print(overview())
        sys.exit(0)
    if word is None:
        return command_parser("run").parse_args(argv)
    if (command := ALIASES.get(word, word)) in COMMANDS:
        return command_parser(command).parse_args(leading + rest)
    if word.isascii() and len(word.split()) < 2:
        import difflib

        near = difflib.get_close_matches(word.lower(), COMMANDS, 1)
        hint = f"Did you mean `cw {near[0]}`?" if near else "`cw --help` lists them."
        raise UsageProblem(f'"{word}" is not a command. {hint} A goal is a sentence in quotes: cw "fix the tests".')
    return command_parser("do").parse_args(argv)


def overview() -> str:
    lines = [
        "cw keeps coding agents working while you are away, and says done only on evidence.",
        "",
        'usage: cw [COMMAND] [flags]      cw "<goal>" [flags]      (no command: run)',
    ]
    for title, group in GROUPS.items():
        lines += ["", title, *(f"  {name:<12} {summary}" for name, summary in group.items())]
    return "\n".join([*lines, "", "`cw COMMAND --help` lists a command's flags. New here? Try `cw demo`."])


def _first_word(argv: list[str]) -> int:
    position = 0
    while position < len(argv) and argv[position].startswith("-") and " " not in argv[position].partition("=")[0]:
        position += 1 if argv[position] in _SWITCHES or "=" in argv[position] else 2
    return position
