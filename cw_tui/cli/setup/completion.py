"""`cw completion SHELL`. The script holds everything itself, so that pressing Tab starts no Python.

It has three lookup functions, which are generated here, and the shell's own file from `shells/`. That file walks the
words so far, to find the command that they name and whether a flag awaits its value.

shtab would write such scripts, but in bash and zsh they do not complete `--flag=value`.
"""

from __future__ import annotations

import argparse
import shlex
from collections.abc import Iterable
from pathlib import Path

from cw_tui.cli.catalog import ArgumentSpec, CommandSpec, command_specs
from cw_tui.cli.commands import ALIASES

Candidates = dict[str, str]
"""Each word with its description."""
Table = dict[str, Candidates]
"""What to offer after the words of the key, such as `cw room say` or `cw run --judge`."""

HEADERS = {
    "bash": '# In ~/.bashrc: eval "$(cw completion bash)"',
    "zsh": '#compdef cw\n# In ~/.zshrc, after compinit: eval "$(cw completion zsh)"',
    "fish": "# cw completion fish > ~/.config/fish/completions/cw.fish",
}
# What stands between a word and its description. bash shows no descriptions.
SEPARATORS = {"zsh": ":", "fish": "\t"}
# In place of a list of words, these tell the shell's file what kind of value a flag takes.
PATH_KINDS = {"FILE": ":files", "PATH": ":files", "DIR": ":folders"}
FREE_TEXT = ":free"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", type=str.lower, choices=tuple(HEADERS), help="which shell's script")


def main(args: argparse.Namespace) -> int:
    print(HEADERS[args.shell])
    write_function = _fish_function if args.shell == "fish" else _posix_function
    for name, table in _tables().items():
        print(write_function(name, _cases(table, SEPARATORS.get(args.shell))))
    script = Path(__file__).parent / "shells" / f"cw.{args.shell}"
    print(script.read_text(encoding="utf-8"), end="")
    return 0


def _tables() -> dict[str, Table]:
    words: Table = {}
    flags: Table = {}
    values: Table = {}
    for name, command in _commands_by_name().items():
        words[name] = _next_words(command)
        flags[name] = {}
        for argument in command.arguments:
            for flag in argument.flags:
                if flag.startswith("--"):
                    flags[name][flag] = argument.help
                if argument.metavar:
                    values[f"{name} {flag}"] = _values(argument)
    return {"_cw_words": words, "_cw_flags": flags, "_cw_values": values}


def _commands_by_name() -> dict[str, CommandSpec]:
    specs = command_specs()
    version = ArgumentSpec(("--version",), "", "print cw's version")
    bare_cw = CommandSpec((), "", (*specs["run"].arguments, version), tuple(specs.values()))
    commands = {command.full_name: command for command in bare_cw.walk()}
    for alias, name in ALIASES.items():
        commands[f"cw {alias}"] = specs[name]
    return commands


def _next_words(command: CommandSpec) -> Candidates:
    words = {subcommand.words[-1]: subcommand.summary for subcommand in command.subcommands}
    for argument in command.arguments:
        if not argument.flags:
            words |= dict.fromkeys(argument.choices, "")
    return words


def _values(argument: ArgumentSpec) -> Candidates:
    kind = PATH_KINDS.get(argument.metavar, FREE_TEXT)
    return dict.fromkeys(argument.choices or [kind], "")


def _cases(table: Table, separator: str | None) -> dict[tuple[str, ...], list[str]]:
    """The lines to print, each set of them with all the keys that share it."""
    cases: dict[tuple[str, ...], list[str]] = {}
    for key, candidates in table.items():
        lines = tuple(_line(word, description, separator) for word, description in candidates.items())
        if lines:
            cases.setdefault(lines, []).append(key)
    return cases


def _line(word: str, description: str, separator: str | None) -> str:
    return f"{word}{separator}{description}" if description and separator else word


def _posix_function(name: str, cases: dict[tuple[str, ...], list[str]]) -> str:
    code = [f"{name}() {{", "    case $1 in"]
    for lines, keys in cases.items():
        pattern = "|".join(map(shlex.quote, keys))
        code.append(f"        {pattern}) printf '%s\\n' {shlex.join(lines)} ;;")
    code += ["    esac", "}"]
    return "\n".join(code)


def _fish_function(name: str, cases: dict[tuple[str, ...], list[str]]) -> str:
    code = [f"function {name}", "    switch $argv[1]"]
    for lines, keys in cases.items():
        code.append(f"        case {_fish_words(keys)}")
        code.append(f"            printf '%s\\n' {_fish_words(lines)}")
    code += ["    end", "end"]
    return "\n".join(code)


def _fish_words(words: Iterable[str]) -> str:
    """In fish, a backslash escapes also between single quotes."""
    return shlex.join(word.replace("\\", "\\\\") for word in words)
