"""Claude Code's folder: the registry of its running processes, its transcripts and its settings. Only ever read."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from adapters.agents.claude.transcript import HEADLESS, ClaudeTranscript, prompt_of
from adapters.agents.contract import Observation, Session, State
from adapters.agents.support import lenient_json
from adapters.agents.support.lenient_json import MISSHAPEN, Json
from adapters.process.identity import started_at
from adapters.tail import Tail, backwards
from adapters.text import one_line

# Transcripts are written in batches, so the registry can say "idle" before the turn's last records are there.
FLUSH_SECONDS = 5.0
# A batch usually takes a tenth of this.
BATCH_SECONDS = 1.0
REWRITE_SECONDS = 0.02
# A listing looks no further into a transcript than this, from either end.
GLANCE_BYTES, TURN_BYTES = 1 << 20, 1 << 18

_LAST_WORDS = re.compile(rb'"type": ?"(?:user|assistant|custom-title|ai-title)"')
_TURN_NUMBER = re.compile(rb'"turnPosition": ?\{[^}]*"turnIndex": ?(\d{1,9})')


@dataclass(frozen=True)
class Process:
    pid: int
    session: str
    cwd: str
    status: str
    waiting_for: str
    changed_at: float
    headless: bool
    inbox: str


class Home:
    def __init__(self, env: Mapping[str, str]) -> None:
        given = {**os.environ, **env}.get("CLAUDE_CONFIG_DIR")
        self.folder = Path(given or "~/.claude").expanduser()
        self.registry = self.folder / "sessions"
        self._entries: dict[Path, Json] = {}

    def processes(self) -> list[Process]:
        """The running ones, headless ones last."""
        entries, found = {}, []
        for path in self.registry.glob("*.json"):
            # An entry that is being rewritten is empty for a moment, and its process is there all the same.
            entry = entries[path] = _read_object(path) or self._entries.get(path) or _read_again(path)
            with contextlib.suppress(*MISSHAPEN):
                if _runs(int(entry["pid"]), lenient_json.text(entry, "procStart"), entry.get("startedAt")):
                    found.append(_process(entry))
        self._entries = entries
        return sorted(found, key=lambda process: (process.headless, -process.changed_at))

    def transcript(self, session: str) -> Path | None:
        return max(self.folder.glob(f"projects/*/{session}.jsonl"), key=os.path.getmtime, default=None)

    def expected_transcript(self, process: Process) -> Path:
        return self.folder / "projects" / re.sub(r"[^A-Za-z0-9]", "-", process.cwd) / f"{process.session}.jsonl"

    def setting(self, cwd: str, name: str) -> object:
        local = Path(cwd, ".claude")
        files = (local / "settings.local.json", local / "settings.json", self.folder / "settings.json")
        return next((settings[name] for settings in map(_read_object, files) if name in settings), None)

    def sessions(self) -> list[Session]:
        processes = {process.session: process for process in reversed(self.processes())}
        found: dict[str, Session] = {}
        for path in self._transcripts():
            with contextlib.suppress(OSError):
                if session := _glance(path, processes.get(path.stem)):
                    found[session.id] = session
        for process in processes.values():
            if process.session not in found:
                state = live_state(Observation(State.IDLE), process, "").state
                found[process.session] = Session(process.session, state, process.cwd, "", process.changed_at, open=True)
        return list(found.values())

    def _transcripts(self) -> Iterator[Path]:
        # Subagents' transcripts lie a folder deeper; older versions named them `agent-*`.
        return (path for path in self.folder.glob("projects/*/*.jsonl") if not path.name.startswith("agent-"))


def live_state(recorded: Observation, process: Process, pending_call: str, background_wait: float = 0) -> Observation:
    """The registry knows whether the process is busy; the transcript knows how its last turn ended."""

    def becomes(state: State, detail: str = "", look_again: float | None = None) -> Observation:
        return replace(
            recorded, state=state, detail=detail, look_again=look_again, fault=None, until=None, resumes_itself=False
        )

    quiet_for = time.time() - process.changed_at
    if process.headless:
        return becomes(State.WORKING, "another program is running a turn in this conversation")
    if process.status == "busy":
        return becomes(State.WORKING)
    if process.status == "waiting" and process.waiting_for == "input needed":
        return becomes(State.AWAITING_INPUT, pending_call or "a question")
    if process.status == "waiting":
        asked = pending_call if process.waiting_for == "permission prompt" else ""
        return becomes(State.AWAITING_APPROVAL, asked or process.waiting_for or "a dialog")
    if process.status not in ("idle", "shell"):
        return becomes(State.UNKNOWN, f"Claude Code's status is {process.status!r}")
    if recorded.state is State.WORKING:
        quiet_for = min(quiet_for, time.time() - (recorded.active_at or 0))
        if quiet_for < FLUSH_SECONDS:
            return becomes(State.WORKING, look_again=FLUSH_SECONDS - quiet_for)
        # Escape before the first reply leaves no record.
        return becomes(State.INTERRUPTED, "its owner interrupted the turn")
    if process.status == "shell" and recorded.state is State.IDLE and quiet_for < background_wait:
        return becomes(State.WORKING, "a background command is running", background_wait - quiet_for)
    return recorded


def batch_due_in(process: Process, recorded_at: float) -> float:
    """A status that no record explains may be the end of a turn so short that none of it is written yet."""
    age = time.time() - process.changed_at
    return BATCH_SECONDS - age if 0 <= age < BATCH_SECONDS < process.changed_at - recorded_at else 0


def _glance(path: Path, process: Process | None) -> Session | None:
    status, first = path.stat(), _first_prompt(path)
    title, last = "", None
    for _, record in backwards(path, _LAST_WORDS.search, GLANCE_BYTES):
        title = title or lenient_json.text(record.get("customTitle") or record.get("aiTitle"))
        if last := _state_after(path, record):
            break
    if first is None and not (process and last):
        return None
    recorded = replace(last or Observation(State.UNKNOWN), active_at=status.st_mtime)
    if process:
        state = live_state(recorded, process, "").state
    else:
        state = State.GONE if recorded.state is State.WORKING else recorded.state
    cwd = process.cwd if process else lenient_json.text(first, "cwd")
    title = one_line((title or prompt_of(first or {}) or "")[:400], 120)
    turns = _count_turns(path, status.st_size)
    return Session(path.stem, state, cwd, title, status.st_mtime, turns, status.st_size, str(path), bool(process))


def _count_turns(path: Path, size: int) -> int | None:
    """Each prompt has its number. None where the last one lies further back than a listing reads."""
    with open(path, "rb", buffering=0) as file:
        file.seek(max(0, size - TURN_BYTES))
        end = file.read(TURN_BYTES)
    # In a message's own text these quotes would be escaped.
    found = _TURN_NUMBER.match(end, end.rfind(b'"turnPosition"'))
    return int(found[1]) if found else None


def _first_prompt(path: Path) -> Json | None:
    """It has the folder that the conversation began in; later records follow the agent's `cd`."""
    head = Tail(path, wanted=lambda line: b'"user"' in line)
    for record in head.read():
        if prompt_of(record) is not None:
            return record
        if head.offset > GLANCE_BYTES:
            break
    return None


def _state_after(path: Path, record: Json) -> Observation | None:
    """None for a record that leaves the state as it was."""
    reader = ClaudeTranscript(path, since=float("inf"))
    untouched = reader.last_turn
    with contextlib.suppress(*MISSHAPEN):
        reader.take(record)
    return None if reader.last_turn is untouched else reader.last_turn


def _process(entry: Json) -> Process:
    return Process(
        pid=int(entry["pid"]),
        session=str(entry["sessionId"]),
        cwd=lenient_json.text(entry, "cwd"),
        status=lenient_json.text(entry, "status"),
        waiting_for=lenient_json.text(entry, "waitingFor"),
        changed_at=float(entry.get("statusUpdatedAt") or entry.get("startedAt") or 0) / 1000,
        headless=entry.get("entrypoint") == HEADLESS,
        inbox=lenient_json.text(entry, "messagingSocketPath"),
    )


def _runs(pid: int, start_ticks: str, registered_ms: float | None) -> bool:
    """A killed process leaves its entry behind, and its pid may since have gone to another."""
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


def _read_again(entry: Path) -> Json:
    if not (entry.stem.isdigit() and psutil.pid_exists(int(entry.stem))):
        return {}
    time.sleep(REWRITE_SECONDS)
    return _read_object(entry)


def _read_object(path: Path) -> Json:
    try:
        return lenient_json.decoded(path.read_bytes())
    except OSError:
        return {}
