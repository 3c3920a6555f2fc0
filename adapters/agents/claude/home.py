"""Claude Code's folder: the registry of its running processes, its transcripts and its settings. cw only reads it."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import psutil

from adapters.agents.claude.listing import session_of_transcript, session_without_transcript
from adapters.agents.claude.processes import ClaudeProcess, is_running
from adapters.agents.contract import Session
from adapters.agents.support import lenient_json
from adapters.agents.support.lenient_json import SHAPE_ERRORS, Json

# How long Claude Code takes to rewrite a registry entry.
REWRITE_SECONDS = 0.02


class ClaudeHome:
    def __init__(self, env: Mapping[str, str]) -> None:
        configured = {**os.environ, **env}.get("CLAUDE_CONFIG_DIR")
        self.folder = Path(configured or "~/.claude").expanduser()
        self.registry = self.folder / "sessions"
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
        project = re.sub(r"[^A-Za-z0-9]", "-", process.cwd)
        return self.folder / "projects" / project / f"{process.session}.jsonl"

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


def _read_object(path: Path) -> Json:
    try:
        return lenient_json.decoded(path.read_bytes())
    except OSError:
        return {}
