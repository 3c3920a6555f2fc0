"""Copying a file: as a reflink where the disk can, and never as a hard link, through which a write would pass."""

from __future__ import annotations

import os
import shutil
import sys

# Linux's FICLONE, which `fcntl` names only from Python 3.12 on.
_CLONE_REQUEST = 0x40049409


class Cloner:
    def __init__(self) -> None:
        self._disks_without_reflinks: set[int] = set()

    def clone(self, source: str, target: str, content: bytes | None = None) -> None:
        """`target` must not exist. `content` is the source's, if the caller has read it anyway."""
        disk = os.stat(source).st_dev
        if disk not in self._disks_without_reflinks:
            if _try_reflink(source, target):
                return
            self._disks_without_reflinks.add(disk)
        if content is None:
            shutil.copyfile(source, target)
            return
        with open(target, "wb") as file:
            file.write(content)


if sys.platform == "linux":
    import fcntl

    def _try_reflink(source: str, target: str) -> bool:
        with open(source, "rb", buffering=0) as original, open(target, "wb", buffering=0) as copy:
            try:
                fcntl.ioctl(copy.fileno(), _CLONE_REQUEST, original.fileno())
            except OSError:
                return False
        return True

elif sys.platform == "darwin":

    def _try_reflink(source: str, target: str) -> bool:
        import ctypes

        return bool(ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), 0) == 0)

else:

    def _try_reflink(source: str, target: str) -> bool:
        return False
