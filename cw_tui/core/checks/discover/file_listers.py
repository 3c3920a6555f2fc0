"""What the programs that print file names print, as words and globs."""

from __future__ import annotations

import posixpath
from itertools import takewhile

from cw_tui.core.checks.discover.call import OUTPUT, TOP, Call

_FILTERS = ("sort", "uniq", "head", "tail", "grep", "shuf", "tac")


def printed(call: Call, piped: list[str]) -> list[str]:
    """`piped` is what the stage before it printed. A filter is taken to let everything through."""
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
        case "ls" if operands and all("*" in word for word in operands):
            return operands
        case "find":
            return _found(call)
        case "git" if operands[:1] == ["ls-files"]:
            return [f"**/{word}" for word in operands[1:] or ["*"]]
    return piped if piped and call.is_a(*_FILTERS) else [OUTPUT]


def _are_known(words: list[str]) -> bool:
    return bool(words) and not any("$" in word for word in words)


def _found(find: Call) -> list[str]:
    folders = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), find.words[1:]))
    is_plain = {"!", "-not", "-prune", "-iname"}.isdisjoint(find.words)
    names = find.option("-name") if is_plain else []
    return [f"{folder}/**/{name}" for folder in folders or ["."] for name in names or ["*"]]
