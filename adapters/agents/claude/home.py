"""Claude Code's folder: the registry of its running processes, its transcripts and its settings. cw only reads it."""

from __future__ import annotations

import contextlib
import os
import re
import string
import time
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

import psutil

from adapters.agents.claude.listing import session_of_transcript, session_without_transcript
from adapters.agents.claude.processes import ClaudeProcess, is_running
from adapters.agents.contract import AgentState, Session
from adapters.agents.support import lenient_json
from adapters.agents.support.lenient_json import SHAPE_ERRORS, Json

# How long Claude Code takes to rewrite a registry entry.
REWRITE_SECONDS = 0.02
_LONGEST_PROJECT_NAME = 200
# What a process writes for itself, and what leads to other processes.
_LEFT_OUT = (
    *("sessions", "ide", "daemon*", "jobs", "teams", "*.lock", "history.jsonl"),
    *("shell-snapshots", "session-env", "rm-guard", "file-history", "backups", "plans", "todos"),
    *("cache", "*-cache", "debug", "statsig", "telemetry"),
)


class ClaudeHome:
    def __init__(self, env: Mapping[str, str]) -> None:
        configured = {**os.environ, **env}.get("CLAUDE_CONFIG_DIR")
        self.folder = Path(configured or "~/.claude").expanduser()
        self.registry = self.folder / "sessions"
        self._global_settings = self.folder / ".claude.json" if configured else Path.home() / ".claude.json"
        self._last_entries: dict[Path, Json] = {}

    def processes(self) -> list[ClaudeProcess]:
        """The running ones, headless ones last."""
        entries = {path: self._read_entry(path) for path in self.registry.glob("*.json")}
        self._last_entries = entries
        found = []
        for entry in entries.values():
            with contextlib.suppress(*SHAPE_ERRORS):
                if is_running(entry):
                    found.append(ClaudeProcess.from_entry(entry))
        return sorted(found, key=lambda process: (process.headless, -process.changed_at))

    def transcript(self, session: str) -> Path | None:
        return max(self.folder.glob(f"projects/*/{session}.jsonl"), key=os.path.getmtime, default=None)

    def expected_transcript(self, process: ClaudeProcess) -> Path:
        return self._project_folder(process.cwd) / f"{process.session}.jsonl"

    def state_for_turn(self, cwd: Path, transcript: Path | None) -> AgentState:
        """Only this project's conversations may be written. Its memory may not, since every conversation obeys that."""
        projects = [self._project_folder(str(cwd.resolve()))]
        if transcript:
            projects.append(transcript.parent)
        return AgentState(
            homes=[self.folder],
            left_out=_LEFT_OUT,
            writable_folders=[*projects, self.folder / "tasks"],
            writable_files=[self.folder / ".credentials.json"],
            read_only_folders=[project / "memory" for project in projects],
            read_only_files=[self._global_settings],
        )

    def setting(self, cwd: str, name: str) -> object:
        """The value from the most specific settings file that has one."""
        project = Path(cwd, ".claude")
        for path in (project / "settings.local.json", project / "settings.json", self.folder / "settings.json"):
            settings = _read_object(path)
            if name in settings:
                return settings[name]
        return None

    def sessions(self) -> list[Session]:
        # Reversed, so that the first of several processes with one conversation is kept.
        processes = {process.session: process for process in reversed(self.processes())}
        found: dict[str, Session] = {}
        for path in self._transcripts():
            with contextlib.suppress(OSError):
                session = session_of_transcript(path, processes.get(path.stem))
                if session:
                    found[session.id] = session
        for process in processes.values():
            if process.session not in found:
                found[process.session] = session_without_transcript(process)
        return list(found.values())

    def _project_folder(self, cwd: str) -> Path:
        return self.folder / "projects" / _project_name(cwd)

    def _transcripts(self) -> Iterator[Path]:
        # Subagents' transcripts are one folder deeper. Older versions kept them here, named `agent-*`.
        return (path for path in self.folder.glob("projects/*/*.jsonl") if not path.name.startswith("agent-"))

    def _read_entry(self, path: Path) -> Json:
        """An entry is empty for a moment while it is rewritten, although its process is still there."""
        entry = _read_object(path) or self._last_entries.get(path)
        if entry:
            return entry
        if path.stem.isdigit() and psutil.pid_exists(int(path.stem)):
            time.sleep(REWRITE_SECONDS)
            return _read_object(path)
        return {}


def _project_name(cwd: str) -> str:
    """JavaScript counts in UTF-16. A long name is cut, and gets the hash that Java gives a string."""
    units = memoryview(unicodedata.normalize("NFC", cwd).encode("utf-16", "surrogatepass")).cast("H")[1:]
    name = re.sub(r"[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    if len(name) <= _LONGEST_PROJECT_NAME:
        return name
    checksum = 0
    for unit in units:
        checksum = (checksum * 31 + unit) % 2**32
    return f"{name[:_LONGEST_PROJECT_NAME]}-{_in_base_36(min(checksum, 2**32 - checksum))}"


def _in_base_36(number: int) -> str:
    rest, digit = divmod(number, 36)
    return (_in_base_36(rest) if rest else "") + (string.digits + string.ascii_lowercase)[digit]


def _read_object(path: Path) -> Json:
    try:
        return lenient_json.decoded(path.read_bytes())
    except OSError:
        return {}
