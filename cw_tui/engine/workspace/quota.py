"""How much a workspace takes of ignored files and of folders outside the project, such as build output and data."""

from __future__ import annotations

import os
from pathlib import Path

from pathspec import GitIgnoreSpec

IGNORED_BYTES = 1 << 30
IGNORED_FILES = 100_000
INCLUDE_FILE = ".worktreeinclude"


class IgnoredFileQuota:
    """In every method, a folder's path ends in a separator."""

    def __init__(self, top: Path) -> None:
        self._project_prefix = f"{top}{os.sep}"
        self._include_list = _read_include_list(top / INCLUDE_FILE)
        self._bytes_left = IGNORED_BYTES
        self._files_left = IGNORED_FILES

    @property
    def is_used_up(self) -> bool:
        return not self._files_left

    def is_listed(self, path: str) -> bool:
        """Whether the owner's include file names it."""
        if self._include_list is None or not path.startswith(self._project_prefix):
            return False
        return self._include_list.match_file(path.removeprefix(self._project_prefix))

    def is_wanted(self, path: str) -> bool:
        """An include file rules out the rest of the project's ignored files, but nothing outside the project."""
        if self._include_list is None or not path.startswith(self._project_prefix):
            return True
        return self.is_listed(path)

    def take(self, path: str, size: int) -> bool:
        """Whether there was room for the file. What the owner has listed needs none."""
        if self.is_listed(path):
            return True
        if size > self._bytes_left or self.is_used_up:
            return False
        self._bytes_left -= size
        self._files_left -= 1
        return True


def _read_include_list(file: Path) -> GitIgnoreSpec | None:
    if not file.is_file():
        return None
    return GitIgnoreSpec.from_lines(file.read_text("utf-8-sig", "surrogateescape").splitlines())
