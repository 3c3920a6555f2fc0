"""Putting the files of a checkpoint into a folder, and taking files out, without ever passing through a link."""

from __future__ import annotations

import contextlib
import os
import stat
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

LINK, EXECUTABLE, PLAIN = "120000", "100755", "100644"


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


def obstacle(root: Path, path: str) -> Path | None:
    """The link or file that stands where one of the path's folders should be."""
    folders = (root / folder for folder in reversed(PurePosixPath(path).parents[:-1]))
    return next((folder for folder in folders if folder.is_symlink() or folder.is_file()), None)


def place(root: Path, path: str, file: File, permissions: int | None = None) -> None:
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
    target.touch(mode=0o666 if permissions is None else 0o600)
    if permissions is None:
        permissions = stat.S_IMODE(target.stat().st_mode)
    target.write_bytes(file.content)
    target.chmod(_agreeing_with(file.mode, permissions))


def _agreeing_with(mode: str, permissions: int) -> int:
    if (mode == EXECUTABLE) == bool(permissions & 0o100):
        return permissions
    plain = permissions & ~0o111
    readers = plain & 0o444
    return plain | readers >> 2 if mode == EXECUTABLE else plain


def remove(root: Path, path: str) -> None:
    """Removes a file or link, and the folders that this leaves empty."""
    if obstacle(root, path):
        return
    (root / path).unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        for folder in PurePosixPath(path).parents[:-1]:
            (root / folder).rmdir()
