"""Telling a project's folder from any other, whatever its path is now."""

from __future__ import annotations

import os
import sys
from pathlib import Path

TOKEN_FILE = ".cyber/id"

# From Linux's statx(2), which Python does not offer.
_AT_FDCWD = -100
_STATX_BTIME = 0x800
_STATX_SIZE = 256
_BIRTH_SECONDS = slice(80, 88)
_BIRTH_NANOSECONDS = slice(88, 92)


class Identity:
    """Two ways to know a folder, since each can fail alone.

    The token lies in the folder: it survives a move to another disk, but not `git clean`. The inode and the time of
    birth survive that, and a rename. An inode alone would not do, since a new folder often gets a deleted one's.
    """

    def __init__(self, token: str, inode: int, born: int) -> None:
        self.token = token
        self.inode = inode
        self.born = born

    def __str__(self) -> str:
        return f"{self.token} {self.inode} {self.born}"

    @classmethod
    def of(cls, folder: Path, token: str) -> Identity:
        return cls(token, folder.stat().st_ino, _birth(folder))

    @classmethod
    def read(cls, file: Path) -> Identity | None:
        try:
            token, inode, born = file.read_text().split()
            return cls(token, int(inode), int(born))
        except (OSError, ValueError):
            return None

    def is_at(self, folder: Path) -> bool:
        return token_in(folder) == self.token or self._is_same_inode(folder)

    def has_moved(self, old: Path, new: Path) -> bool:
        """A copy has the token too, so the original must be gone, and not just renamed."""
        if self.born and self._is_same_inode(new):
            return not self.is_at(old)
        if token_in(new) != self.token or self.is_at(old):
            return False
        neighbours = {*old.parent.glob("*"), *new.parent.glob("*")} - {new}
        return not any(token_in(folder) == self.token and self._is_same_inode(folder) for folder in neighbours)

    def _is_same_inode(self, folder: Path) -> bool:
        return folder.is_dir() and folder.stat().st_ino == self.inode and _birth(folder) == self.born


def token_in(folder: Path) -> str | None:
    file = os.path.join(folder, TOKEN_FILE)
    if not (os.path.isfile(file) and os.access(file, os.R_OK)):
        return None
    with open(file, encoding="ascii", errors="replace") as opened:
        return opened.read(100).strip()


def _birth(folder: Path) -> int:
    """In nanoseconds; 0 if the disk does not say."""
    if sys.platform != "linux":
        return int(getattr(folder.stat(), "st_birthtime", 0) * 10**9)
    import ctypes

    statx = getattr(ctypes.CDLL(None), "statx", None)
    answer = ctypes.create_string_buffer(_STATX_SIZE)
    if statx is None or statx(_AT_FDCWD, bytes(folder), 0, _STATX_BTIME, answer):
        return 0
    seconds = int.from_bytes(answer.raw[_BIRTH_SECONDS], sys.byteorder)
    return seconds * 10**9 + int.from_bytes(answer.raw[_BIRTH_NANOSECONDS], sys.byteorder)
