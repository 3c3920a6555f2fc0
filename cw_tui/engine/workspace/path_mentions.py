"""Finding the paths that a command, a script or a manifest mentions."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

HOME_SPELLINGS = ("~", "$HOME", "$$HOME", "${HOME}", "$(HOME)")
_LONGEST_PATH = 300
_HOME = "|".join(map(re.escape, HOME_SPELLINGS))
_START_OF_FULL_PATH = re.compile(rf"""(?<![\w.@~}})/-])(?:(?P<home>{_HOME})"?|file://)?(?=/[^\s/])""")
_UPWARDS = re.compile(r"(?:\.\./)+")
# As in `join("..", "site")` and `Path("..") / "site"`.
_JOINED_IN_CODE = re.compile(r"""(?<=\.\.)["']\)? *[,/] *["']""")
_END_OF_PATH = re.compile(r"""[/\s"'`:;,()\[\]{}<>|&*$#]|$""")


def full_paths_in(text: str) -> Iterator[Path]:
    """Those that exist, each as far as it does."""
    for match in _START_OF_FULL_PATH.finditer(text):
        start = Path.home() if match["home"] else Path("/")
        path = _longest_existing(start, _line_from(text, match.end() + 1))
        if path:
            yield path


def upward_paths_in(text: str, folders: Sequence[Path], top: Path) -> Iterator[Path]:
    """The paths like `../site` that may leave `top`. Each starts from the first of `folders` in which it exists."""
    if ".." not in text:
        return
    text = _JOINED_IN_CODE.sub("/", text)
    mentions = {(match[0], _line_from(text, match.end())) for match in _UPWARDS.finditer(text)}
    for upwards, rest in mentions:
        starts = [os.path.normpath(f"{folder}/{upwards}") for folder in folders]
        if all(f"{start}{os.sep}".startswith(f"{top}{os.sep}") for start in starts):
            continue
        for start in starts:
            path = _longest_existing(start, rest)
            if path:
                yield path
                break


def _line_from(text: str, position: int) -> str:
    return text[position : position + _LONGEST_PATH].partition("\n")[0]


def _longest_existing(start: Path | str, text: str) -> Path | None:
    """The path with which `text` begins. Only the disk can tell whether a space or a comma is part of it."""
    line = text.replace("\\ ", " ")
    longest = None
    for end in _END_OF_PATH.finditer(line):
        candidate = line[: end.start()]
        path = os.path.join(start, candidate)
        if candidate and os.path.lexists(path):
            longest = Path(os.path.normpath(path))
        elif end[0] == "/":
            break
    return longest
