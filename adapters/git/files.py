"""Writing the files of a checkpoint into a folder, and removing files, without ever passing through a link."""

from __future__ import annotations

import contextlib
import os
import stat
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

# Git's file modes.
LINK = "120000"
EXECUTABLE = "100755"
PLAIN = "100644"

_READ_BITS = 0o444
_EXECUTE_BITS = 0o111


@dataclass(frozen=True)
class File:
    mode: str
    content: bytes

    @property
    def is_link(self) -> bool:
        return self.mode == LINK

    @property
    def text(self) -> str:
        return self.content.decode("utf-8-sig", "surrogateescape")


def git_mode(permissions: int) -> str:
    return EXECUTABLE if permissions & stat.S_IXUSR else PLAIN


def find_obstacle(root: Path, path: str) -> Path | None:
    """The link or file that stands where one of the path's folders should be."""
    for name in reversed(PurePosixPath(path).parents[:-1]):
        folder = root / name
        if folder.is_symlink() or folder.is_file():
            return folder
    return None


def write_file(root: Path, path: str, file: File, permissions: int | None = None) -> None:
    """Replaces a file or link; the caller has made sure that there is no obstacle."""
    target = root / path
    target.parent.mkdir(parents=True, exist_ok=True)
    # Git records no permission but "executable", so a private file stays private.
    if permissions is None and target.is_file() and not target.is_symlink():
        permissions = stat.S_IMODE(target.stat().st_mode)
    target.unlink(missing_ok=True)
    if file.is_link:
        target.symlink_to(os.fsdecode(file.content))
        return
    if permissions is None:
        target.touch()  # the umask decides
        permissions = stat.S_IMODE(target.stat().st_mode)
    else:
        target.touch(mode=0o600)
    target.write_bytes(file.content)
    target.chmod(_with_execute_bits_of(file.mode, permissions))


def _with_execute_bits_of(mode: str, permissions: int) -> int:
    should_execute = mode == EXECUTABLE
    can_execute = bool(permissions & stat.S_IXUSR)
    if should_execute == can_execute:
        return permissions
    not_executable = permissions & ~_EXECUTE_BITS
    if not should_execute:
        return not_executable
    for_every_reader = (permissions & _READ_BITS) >> 2
    return not_executable | for_every_reader


def remove_file(root: Path, path: str) -> None:
    """Removes a file or link, and the folders that this leaves empty."""
    if find_obstacle(root, path):
        return
    (root / path).unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        for folder in PurePosixPath(path).parents[:-1]:
            (root / folder).rmdir()
