"""What can be told from one of Codex's running processes."""

from __future__ import annotations

import contextlib
import itertools
import os
import time

import psutil

from adapters.agents.codex.rollout import PendingCall
from adapters.agents.contract import State

# How long a call that is allowed takes to start its process.
START_SECONDS = 2.0


def role_of(pid: int) -> str:
    """`exec`, `app-server` (the daemon) or `terminal`. Empty if the process cannot be read."""
    try:
        arguments = psutil.Process(pid).cmdline()
    except psutil.Error:
        return ""
    return next((word for word in arguments if word in ("exec", "app-server")), "terminal")


def working_folder(process: psutil.Process) -> str:
    pairs = itertools.pairwise(process.cmdline())
    given = next((value for flag, value in pairs if flag in ("-C", "--cd")), "")
    return os.path.normpath(os.path.join(process.cwd(), given))


def state_during(call: PendingCall, holder: int) -> State:
    """Codex records no request for approval. A call that needs one, and has started no process, is waiting for it."""
    if call.question:
        return State.AWAITING_INPUT
    is_overdue = time.time() - call.at > START_SECONDS
    with contextlib.suppress(psutil.Error):
        if call.escalated and is_overdue and not _has_child_since(holder, call.at - START_SECONDS):
            return State.AWAITING_APPROVAL
    return State.WORKING


def _has_child_since(pid: int, since: float) -> bool:
    return any(child.create_time() > since for child in psutil.Process(pid).children())
