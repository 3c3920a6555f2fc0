"""What `echo`, `find`, `ls` and the like print, as words and globs. A script may go on to execute those."""

from __future__ import annotations

import posixpath
from itertools import takewhile

from cw_tui.core.checks.shell.call import OUTPUT, TOP, ShellCall

_FILTERS = ("sort", "uniq", "head", "tail", "grep", "shuf", "tac")


def printed_by(call: ShellCall, piped: list[str]) -> list[str]:
    """`piped` is what the stage before it printed. A filter is assumed to let everything through."""
    if piped and call.is_a(*_FILTERS):
        return piped
    operands = call.operands
    match call.program:
        case "echo" | "realpath" | "readlink":
            return operands
        case "printf":
            return operands[1:] or operands
        case "pwd":
            return [f"{TOP}/{call.folder}"]
        case "dirname" if _are_known(operands):
            return [posixpath.dirname(operands[0]) or "."]
        case "basename" if _are_known(operands):
            return [posixpath.basename(operands[0]).removesuffix("".join(operands[1:]))]
        case "ls" if _are_globs(operands):
            return operands
        case "find":
            return _found_by(call)
        case "git" if operands[:1] == ["ls-files"]:
            names = operands[1:] or ["*"]
            return [f"**/{name}" for name in names]
    return [OUTPUT]


def _are_known(words: list[str]) -> bool:
    return bool(words) and not any("$" in word for word in words)


def _are_globs(words: list[str]) -> bool:
    return bool(words) and all("*" in word for word in words)


def _found_by(find: ShellCall) -> list[str]:
    folders = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), find.words[1:])) or ["."]
    names = find.option("-name")
    may_find_other_names = not {"!", "-not", "-prune", "-iname"}.isdisjoint(find.words)
    if not names or may_find_other_names:
        names = ["*"]
    return [f"{folder}/**/{name}" for folder in folders for name in names]
