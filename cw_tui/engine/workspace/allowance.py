"""How much a workspace takes of ignored files and of folders outside the project, such as build output and data."""

from __future__ import annotations

import os
from pathlib import Path

from pathspec import GitIgnoreSpec

IGNORED_BYTES, IGNORED_FILES = 1 << 30, 100_000
INCLUDE_FILE = ".worktreeinclude"


class Allowance:
    """A folder's path ends in a separator."""

    def __init__(self, top: Path) -> None:
        self._prefix = f"{top}{os.sep}"
        self._list = _read_list(top / INCLUDE_FILE)
        self._bytes_left, self._files_left = IGNORED_BYTES, IGNORED_FILES

    @property
    def is_used_up(self) -> bool:
        return not self._files_left

    def is_listed(self, path: str) -> bool:
        if self._list is None or not path.startswith(self._prefix):
            return False
        return self._list.match_file(path.removeprefix(self._prefix))

    def is_wanted(self, path: str) -> bool:
        """The owner's list speaks only of the project."""
        return self._list is None or self.is_listed(path) or not path.startswith(self._prefix)

    def take(self, path: str, size: int) -> bool:
        """Whether there was room. What the owner has listed needs none."""
        if self.is_listed(path):
            return True
        if size > self._bytes_left or self.is_used_up:
            return False
        self._bytes_left -= size
        self._files_left -= 1
        return True


def _read_list(file: Path) -> GitIgnoreSpec | None:
    if not file.is_file():
        return None
    return GitIgnoreSpec.from_lines(file.read_text("utf-8-sig", "surrogateescape").splitlines())
