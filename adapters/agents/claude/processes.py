"""A running Claude Code, as its entry in the registry (`sessions/<pid>.json`) describes it."""

from __future__ import annotations

import os
import sys
import time
from dataclasses import dataclass, replace

import psutil

from adapters.agents.claude.transcript import HEADLESS
from adapters.agents.contract import Observation, State
from adapters.agents.support import lenient_json
from adapters.agents.support.lenient_json import Json
from adapters.process.identity import started_at

# Transcripts are written in batches, so the registry can say "idle" before the turn's last records are there.
FLUSH_SECONDS = 5.0
# A batch usually takes a tenth of this.
BATCH_SECONDS = 1.0


@dataclass(frozen=True)
class ClaudeProcess:
    pid: int
    session: str
    cwd: str
    status: str
    waiting_for: str
    changed_at: float
    headless: bool
    inbox: str

    @classmethod
    def from_entry(cls, entry: Json) -> ClaudeProcess:
        changed_ms = entry.get("statusUpdatedAt") or entry.get("startedAt") or 0
        return cls(
            pid=int(entry["pid"]),
            session=str(entry["sessionId"]),
            cwd=lenient_json.text(entry, "cwd"),
            status=lenient_json.text(entry, "status"),
            waiting_for=lenient_json.text(entry, "waitingFor"),
            changed_at=float(changed_ms) / 1000,
            headless=entry.get("entrypoint") == HEADLESS,
            inbox=lenient_json.text(entry, "messagingSocketPath"),
        )


def is_running(entry: Json) -> bool:
    """A killed process leaves its entry behind, and its pid may since have gone to another process."""
    pid = int(entry["pid"])
    start_ticks = lenient_json.text(entry, "procStart")
    registered_ms = entry.get("startedAt")
    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        if sys.platform == "linux" and start_ticks.isdigit():
            return abs(started_at(pid) - int(start_ticks) / os.sysconf("SC_CLK_TCK")) < 1.5
        return not registered_ms or process.create_time() < registered_ms / 1000 + 2
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True


def live_state(
    recorded: Observation, process: ClaudeProcess, pending_call: str = "", background_wait: float = 0
) -> Observation:
    """Combines the registry, which knows whether the process is busy, with the transcript's last turn."""
    if process.headless:
        return _in_state(recorded, State.WORKING, "another program is running a turn in this conversation")
    match process.status:
        case "busy":
            return _in_state(recorded, State.WORKING)
        case "waiting":
            return _at_dialog(recorded, process, pending_call)
        case "idle" | "shell":
            return _at_prompt(recorded, process, background_wait)
    return _in_state(recorded, State.UNKNOWN, f"Claude Code's status is {process.status!r}")


def batch_due_in(process: ClaudeProcess, recorded_at: float) -> float:
    """The seconds to wait for the transcript, or 0.

    A new status that no record explains may be the end of a turn so short that none of it is written yet.
    """
    age = time.time() - process.changed_at
    is_new = 0 <= age < BATCH_SECONDS
    is_unexplained = process.changed_at - recorded_at > BATCH_SECONDS
    return BATCH_SECONDS - age if is_new and is_unexplained else 0


def _at_dialog(recorded: Observation, process: ClaudeProcess, pending_call: str) -> Observation:
    if process.waiting_for == "input needed":
        return _in_state(recorded, State.AWAITING_INPUT, pending_call or "a question")
    if process.waiting_for == "permission prompt" and pending_call:
        return _in_state(recorded, State.AWAITING_APPROVAL, pending_call)
    return _in_state(recorded, State.AWAITING_APPROVAL, process.waiting_for or "a dialog")


def _at_prompt(recorded: Observation, process: ClaudeProcess, background_wait: float) -> Observation:
    quiet_for = time.time() - process.changed_at
    if recorded.state is State.WORKING:
        quiet_for = min(quiet_for, time.time() - (recorded.active_at or 0))
        if quiet_for < FLUSH_SECONDS:
            return _in_state(recorded, State.WORKING, look_again=FLUSH_SECONDS - quiet_for)
        # Escape before the first reply leaves no record.
        return _in_state(recorded, State.INTERRUPTED, "its owner interrupted the turn")
    has_background_command = process.status == "shell" and recorded.state is State.IDLE
    if has_background_command and quiet_for < background_wait:
        return _in_state(recorded, State.WORKING, "a background command is running", background_wait - quiet_for)
    return recorded


def _in_state(recorded: Observation, state: State, detail: str = "", look_again: float | None = None) -> Observation:
    """Drops the error or the limit with which the recorded turn ended."""
    return replace(
        recorded, state=state, detail=detail, look_again=look_again, fault=None, until=None, resumes_itself=False
    )
