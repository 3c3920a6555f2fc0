"""The files in `.cyber/`. They are copies of the store, so whatever is deleted there is written again."""

from __future__ import annotations

import asyncio
import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adapters.files import write_atomically
from cw_tui.config.paths import OwnFiles
from cw_tui.core.masking.mask import Mask, masked
from cw_tui.store import history
from cw_tui.store.database import Store
from cw_tui.store.project import create_cyber_dir
from cw_tui.store.runs import load_agent, run_document, update_run
from cw_tui.store.status import Status, read_status

log = logging.getLogger(__name__)

JOURNAL_DELAY, STATE_DELAY = 0.03, 0.5
ROUNDS_IN_STATE = 50


@dataclass
class _Journal:
    files: OwnFiles
    max_events: int
    last_event: int = 0
    lines: int = 0
    size: int = -1


class Copies:
    def __init__(self, store: Store, run: int, owners: Mapping[str | None, tuple[OwnFiles, int]], mask: Mask) -> None:
        """`owners` has the files and `max_events` of the run (None), and of each agent that has its own."""
        self._store, self._run, self._root = store, run, store.project.root
        self._mask = mask
        self._journals = {owner: _Journal(*kept) for owner, kept in owners.items()}
        self._generated: dict[str, str] = run_document(store, run, "generated")
        self._stale_journals, self._stale_states = set(owners), set(owners)
        self._timers: dict[float, asyncio.TimerHandle] = {}
        self._failed = self._had_folder = self._was_deleted = False
        self.active = False
        """Off until the run has started, so that one that cannot start leaves the last run's files alone."""

    def touch(self, agent: str | None) -> None:
        """Something of this agent, or of the run, has changed."""
        owners = {None, agent} & self._journals.keys()
        self._stale_journals |= owners
        self._stale_states |= owners
        for delay in (JOURNAL_DELAY, STATE_DELAY):
            if delay not in self._timers:
                self._timers[delay] = asyncio.get_running_loop().call_later(delay, self._when_due, delay)

    def restore(self) -> None:
        """Brings back the generated files, and has the rest written again."""
        try:
            if self._root.is_dir():
                self._create_folder()
                for name, text in self._generated.items():
                    if not (path := self._root / name).exists():
                        create_cyber_dir(path.parent)
                        write_atomically(path, text)
        except OSError as error:
            self._warn(error)
        if self.active and not self._journals[None].files.journal.exists():
            for owner in self._journals:
                self.touch(owner)

    def take_deletion(self) -> bool:
        """Whether the folder was deleted since the last call."""
        self.restore()
        was_deleted, self._was_deleted = self._was_deleted, False
        return was_deleted

    def keep(self, path: Path, text: str) -> None:
        """If it is a generated file, this is now the text to bring back."""
        for name, kept in self._generated.items():
            if self._root / name == path and kept != text:
                self._generated[name] = text
                update_run(self._store, self._run, generated=self._generated)

    def is_generated(self, path: Path) -> bool:
        return any(self._root / name == path for name in self._generated)

    def flush(self) -> None:
        """The engine's last act."""
        self.close()
        self._stale_journals |= self._journals.keys()
        self._stale_states |= self._journals.keys()
        self._write(states=True, is_last=True)

    def close(self) -> None:
        while self._timers:
            self._timers.popitem()[1].cancel()

    def _create_folder(self) -> None:
        folder = self._journals[None].files.folder
        self._was_deleted |= self._had_folder and not (folder / ".gitignore").exists()
        create_cyber_dir(folder)
        self._store.project.leave_token()
        self._had_folder = (folder / ".gitignore").exists()

    def _when_due(self, delay: float) -> None:
        del self._timers[delay]
        self._write(states=delay == STATE_DELAY, is_last=False)

    def _write(self, *, states: bool, is_last: bool) -> None:
        if not (self.active and self._root.is_dir()):
            return
        try:
            self._create_folder()
            while self._stale_journals:
                self._write_journal(self._stale_journals.pop(), exact=is_last)
            status = read_status(self._store) if states and self._stale_states else None
            if status and is_last:
                status["engine"] = {"alive": False, "pid": None}
            while status and self._stale_states:
                self._write_state(self._stale_states.pop(), status)
        except OSError as error:
            self._warn(error)

    def _write_journal(self, owner: str | None, *, exact: bool) -> None:
        journal = self._journals[owner]
        path, keep = journal.files.journal, journal.max_events
        fresh = history.events(self._store, self._run, owner, after=journal.last_event, limit=keep)
        intact = path.exists() and path.stat().st_size == journal.size
        # Some slack, or a full journal would be written anew for every event.
        too_long = journal.lines + len(fresh) > (keep if exact else keep + keep // 10)
        if intact and not too_long:
            with path.open("a", encoding="utf-8", errors="replace") as file:
                file.writelines(map(_line, fresh))
            journal.lines += len(fresh)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, map(_line, history.each_event(self._store, self._run, owner, keep)))
            journal.lines = min(keep, journal.lines + len(fresh))
        if too_long and (owner or len(self._journals) == 1):
            history.trim_events(self._store, self._run, owner, keep)
        journal.size, journal.last_event = path.stat().st_size, fresh[-1]["id"] if fresh else journal.last_event

    def _write_state(self, owner: str | None, status: Status) -> None:
        state: dict[str, Any] = {"version": 1, **status}
        if owner or len(self._journals) == 1:
            cards = [card for card in status["agents"] if owner in (None, card["name"])]
            for card in cards:
                baseline = load_agent(self._store, self._run, card["name"], "baseline")
                state |= {"adapter": card["adapter"], "session": card["session"], "agents": cards}
                state["contract"] = baseline and masked(baseline["contract"], self._mask)
                state["rounds"] = history.rounds(self._store, self._run, card["name"], ROUNDS_IN_STATE)
        path = self._journals[owner].files.state
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.dumps(state, ensure_ascii=False) + "\n")

    def _warn(self, error: OSError) -> None:
        if not self._failed:
            folder = self._journals[None].files.folder
            log.warning("Cannot write in %s (%s). The run goes on; the store has it all.", folder, error.strerror)
        self._failed = True


def _line(event: history.Event) -> str:
    # Some readers split lines at these too.
    text = json.dumps(event, ensure_ascii=False)
    return text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085") + "\n"
