"""Who holds a `flock`. Trying to take it would tell too, but could lock its owner out at the wrong moment."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

import psutil

KERNEL_TABLE = Path("/proc/locks")


def lock_holders(paths: Iterable[Path]) -> dict[Path, int]:
    """The pid of the holder, for each of these files that is locked."""
    files = {}
    for path in paths:
        with contextlib.suppress(OSError):
            files[path] = path.stat()
    if not files:
        return {}
    try:
        table = KERNEL_TABLE.read_text(encoding="ascii")
    except OSError:
        return _openers(files, psutil.pids())
    by_inode = {status.st_ino: path for path, status in files.items()}
    holders = {}
    for line in table.splitlines():
        match line.split():
            case [_, "FLOCK", _, _, pid, place, *_]:
                major, minor, inode = place.split(":")
                if (locked := by_inode.get(int(inode))) is None:
                    continue
                # On btrfs and overlayfs the table names another device than `stat` does.
                same_device = os.makedev(int(major, 16), int(minor, 16)) == files[locked].st_dev
                if same_device or _openers([locked], [int(pid)]):
                    holders[locked] = int(pid)
    return holders


def lock_holder(path: Path) -> int | None:
    return lock_holders([path]).get(path)


def _openers(paths: Iterable[Path], pids: Iterable[int]) -> dict[Path, int]:
    """A lock lasts only while its file is open, and nobody else has a reason to keep a lock file open."""
    by_name = {os.path.realpath(path): path for path in paths}
    found: dict[Path, int] = {}
    for pid in pids:
        with contextlib.suppress(psutil.Error, OSError, ValueError):
            found |= {by_name[file.path]: pid for file in psutil.Process(pid).open_files() if file.path in by_name}
    return found
