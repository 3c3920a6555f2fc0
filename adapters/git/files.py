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


def place(root: Path, path: str, file: File) -> None:
    """Replaces a file or link; the caller has made sure that there is no obstacle."""
    target = root / path
    target.parent.mkdir(parents=True, exist_ok=True)
    # Git records no permission but "executable", so a private file stays private.
    permissions = stat.S_IMODE(target.stat().st_mode) if target.is_file() and not target.is_symlink() else None
    target.unlink(missing_ok=True)
    if file.is_link:
        target.symlink_to(os.fsdecode(file.content))
        return
    target.write_bytes(file.content)
    plain = (stat.S_IMODE(target.stat().st_mode) if permissions is None else permissions) & ~0o111
    target.chmod(plain | (plain & 0o444) >> 2 if file.mode == EXECUTABLE else plain)


def remove(root: Path, path: str) -> None:
    """Removes a file or link, and the folders that this leaves empty."""
    if obstacle(root, path):
        return
    (root / path).unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        for folder in PurePosixPath(path).parents[:-1]:
            (root / folder).rmdir()
