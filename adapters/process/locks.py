"""Who holds a `flock`. Trying to take it would tell too, but could lock its owner out at the wrong moment."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator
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
    for pid, device, inode in _flocks_in(table):
        if inode not in by_inode:
            continue
        path = by_inode[inode]
        # On btrfs and overlayfs the table names another device than `stat` does.
        if device == files[path].st_dev or _openers([path], [pid]):
            holders[path] = pid
    return holders


def lock_holder(path: Path) -> int | None:
    return lock_holders([path]).get(path)


def _flocks_in(table: str) -> Iterator[tuple[int, int, int]]:
    """The pid, the device and the inode of each `flock` in the kernel's table."""
    for line in table.splitlines():
        match line.split():
            case [_, "FLOCK", _, _, pid, location, *_]:
                major, minor, inode = location.split(":")
                yield int(pid), os.makedev(int(major, 16), int(minor, 16)), int(inode)


def _openers(paths: Iterable[Path], pids: Iterable[int]) -> dict[Path, int]:
    """Who has each file open. A lock lasts only while it is, and nobody else has a reason to keep it open."""
    by_name = {os.path.realpath(path): path for path in paths}
    found: dict[Path, int] = {}
    for pid in pids:
        with contextlib.suppress(psutil.Error, OSError, ValueError):
            for file in psutil.Process(pid).open_files():
                if file.path in by_name:
                    found[by_name[file.path]] = pid
    return found
