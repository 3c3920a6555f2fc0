"""Ending a process with everything that it started, also in other process groups."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Iterable, Set

import psutil

GRACE_SECONDS = 3.0


def end_family(pid: int | None = None, mark: str | None = None, older: Set[int] = frozenset()) -> None:
    """Ends `pid`, the processes whose environment has `mark` (`NAME=value`), and the descendants of both.

    The mark finds daemons, which have left the family tree. The pids in `older` are known to be none of it, which
    saves looking at them. It blocks, so call it in a thread.
    """
    family = _family(pid, mark, older)
    _signal(family, kill=False)
    deadline = time.monotonic() + GRACE_SECONDS
    while any(map(_alive, family)) and time.monotonic() < deadline:
        time.sleep(0.01)
    if family:
        # Once more, for what was started during the grace period.
        _signal(family | _family(None, mark, older), kill=True)


def _family(pid: int | None, mark: str | None, older: Set[int]) -> set[psutil.Process]:
    name, _, value = (mark or "").partition("=")
    found: set[psutil.Process] = set()
    children: dict[int, list[psutil.Process]] = {}
    for candidate in set(psutil.pids()) - older:
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(candidate)
            children.setdefault(process.ppid(), []).append(process)
            if candidate == pid or _in_group(candidate, pid) or (mark and process.environ().get(name) == value):
                found.add(process)
    unvisited = list(found)
    while unvisited:
        descendants = set(children.get(unvisited.pop().pid, ())) - found
        found |= descendants
        unvisited += descendants
    return {process for process in found if process.pid != os.getpid()}


def _in_group(candidate: int, leader: int | None) -> bool:
    return sys.platform != "win32" and os.getpgid(candidate) == leader


def _signal(processes: Iterable[psutil.Process], *, kill: bool) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill() if kill else process.terminate()


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


if __name__ == "__main__":  # for the turn wrapper, which stays small by not importing psutil
    end_family(int(sys.argv[1]), sys.argv[2])
