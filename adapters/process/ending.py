"""Ending a process with everything that it started, also in other process groups."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Set

import psutil

GRACE_SECONDS = 3.0
_MOST_LISTINGS = 3
_EXEC_SECONDS = 1.0


def end_family(pid: int | None = None, mark: str | None = None, older: Set[int] = frozenset()) -> None:
    """Ends `pid`, the processes whose environment has `mark` (`NAME=value`), and the descendants of both.

    The mark finds daemons, which have left the process tree. The pids in `older` are known to be unrelated, which
    saves reading them. This blocks, so call it in a thread.
    """
    family = _family(pid, mark, older)
    _signal(family, _ask_to_end)
    deadline = time.monotonic() + GRACE_SECONDS
    while any(map(_is_running, family)) and time.monotonic() < deadline:
        time.sleep(0.01)
    if family:
        # Search again, for what was started during the grace period.
        _signal(family | _family(None, mark, older), psutil.Process.kill)


def _ask_to_end(process: psutil.Process) -> None:
    """Bubblewrap would kill its command at once. It ends by itself when that does."""
    if process.name() != "bwrap":
        process.terminate()


def _family(pid: int | None, mark: str | None, older: Set[int]) -> set[psutil.Process]:
    roots: set[psutil.Process] = set()
    processes = []
    for candidate in _pids_except(older):
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(candidate)
            processes.append(process)
            if candidate == pid or _in_group(candidate, pid) or _has_mark(process, mark):
                roots.add(process)
    if not roots:
        return set()
    family = _with_descendants(roots, _by_parent(processes))
    return {process for process in family if process.pid != os.getpid()}


def _by_parent(processes: Iterable[psutil.Process]) -> dict[int, list[psutil.Process]]:
    children: dict[int, list[psutil.Process]] = {}
    for process in processes:
        with contextlib.suppress(psutil.Error, OSError):
            children.setdefault(process.ppid(), []).append(process)
    return children


def _pids_except(older: Set[int]) -> Iterator[int]:
    """It lists again, since a daemon that forks and exits meanwhile leaves a child that the first list lacks."""
    known = set(older)
    for _ in range(_MOST_LISTINGS):
        new = set(psutil.pids()) - known
        if not new:
            return
        yield from new
        known |= new


def _with_descendants(roots: set[psutil.Process], children: Mapping[int, list[psutil.Process]]) -> set[psutil.Process]:
    found = set(roots)
    unvisited = list(roots)
    while unvisited:
        parent = unvisited.pop()
        new_children = set(children.get(parent.pid, ())) - found
        found |= new_children
        unvisited += new_children
    return found


def _has_mark(process: psutil.Process, mark: str | None) -> bool:
    if not mark:
        return False
    name, _, value = mark.partition("=")
    return _environment(process).get(name) == value


def _environment(process: psutil.Process) -> Mapping[str, str]:
    deadline = time.monotonic() + _EXEC_SECONDS
    environment = process.environ()
    while not environment and _is_in_exec(process) and time.monotonic() < deadline:
        time.sleep(0.001)
        environment = process.environ()
    return environment or process.environ()


def _is_in_exec(process: psutil.Process) -> bool:
    """Linux shows neither arguments nor variables while a program loads. A kernel thread has no program."""
    return not process.cmdline() and bool(process.exe())


def _in_group(candidate: int, leader: int | None) -> bool:
    return sys.platform != "win32" and os.getpgid(candidate) == leader


def _signal(processes: Iterable[psutil.Process], send: Callable[[psutil.Process], None]) -> None:
    """Parents go first, since a script whose step has ended would go on to its next."""
    for process in sorted(processes, key=_depth):
        with contextlib.suppress(psutil.Error):
            send(process)


def _depth(process: psutil.Process) -> int:
    try:
        return len(process.parents())
    except psutil.Error:
        return 0


def _is_running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


if __name__ == "__main__":  # for the turn wrapper, which stays small by not importing psutil
    end_family(int(sys.argv[1]), sys.argv[2])
