"""The commands that `sh -c`, `xargs` and `find -exec` are given in their arguments."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from cw_tui.core.checks.shell.call import UNKNOWN, ShellCall
from cw_tui.core.checks.shell.printed_words import printed_by

_XARGS_OPTIONS_WITH_VALUE = ("-I", "-n", "-P", "-L", "-d", "-s", "-E")


def command_flag(shell: ShellCall) -> str | None:
    """The shell's `-c`, alone or among other letters. After a script's name it would be the script's."""
    for word in shell.words[1:]:
        if re.search(r"[./]", word):
            break
        if re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*", word):
            return word
    return None


def xargs_commands(xargs: ShellCall, piped: Sequence[str]) -> Iterator[list[str]]:
    """One command for each piped word."""
    command = list(xargs.words[1:])
    while command and command[0].startswith("-"):
        option_length = 2 if command[0] in _XARGS_OPTIONS_WITH_VALUE else 1
        del command[:option_length]
    placeholder = _xargs_placeholder(xargs)
    for item in piped or [UNKNOWN]:
        if placeholder:
            yield [word.replace(placeholder, item) for word in command]
        else:
            yield [*(command or ["echo"]), item]


def _xargs_placeholder(xargs: ShellCall) -> str | None:
    """The `{}` of `-I{}` or `-I {}`."""
    attached = [word.removeprefix("-I") for word in xargs.words if word.startswith("-I")]
    return next((value for value in (*attached, *xargs.option("-I")) if value), None)


def find_commands(find: ShellCall) -> Iterator[list[str]]:
    """One command for each `-exec` and each glob of found files."""
    for index, option in enumerate(find.words):
        if option not in ("-exec", "-execdir"):
            continue
        command = list(takewhile(lambda word: word not in (";", "+"), find.words[index + 1 :]))
        for item in printed_by(find, []):
            yield [word.replace("{}", item) for word in command]
