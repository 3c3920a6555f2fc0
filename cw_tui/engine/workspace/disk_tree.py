"""The files on disk, in the form that the rules about checks take."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from cw_tui.core.checks.tree import Tree

_LONGEST_TEXT = 1 << 20


class DiskTree(Tree):
    """It reads any file that is asked for, and so knows ignored scripts too."""

    def __init__(self, folder: Path, paths: Iterable[str]) -> None:
        super().__init__(dict.fromkeys(paths, ""))
        self._folder = folder

    def text(self, path: str) -> str:
        return read_text(self._folder / path)


def read_text(file: Path) -> str:
    """Empty for anything but a readable text."""
    if not is_readable_file(file):
        return ""
    with open(file, "rb") as opened:
        content = opened.read(_LONGEST_TEXT)
    if b"\0" in content:
        return ""
    return content.decode("utf-8-sig", "surrogateescape")


def is_readable_file(file: Path) -> bool:
    return os.path.isfile(file) and os.access(file, os.R_OK)
