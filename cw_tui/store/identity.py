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
_BIRTH_SECONDS, _BIRTH_NANOSECONDS = slice(80, 88), slice(88, 92)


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
        if token_in(folder) == self.token:
            return True
        return folder.is_dir() and folder.stat().st_ino == self.inode and _birth(folder) == self.born

    def has_moved_to(self, folder: Path) -> bool:
        """Stricter than `is_at`: on a disk that keeps no time of birth, it takes the token."""
        return token_in(folder) == self.token or (bool(self.born) and self.is_at(folder))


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
