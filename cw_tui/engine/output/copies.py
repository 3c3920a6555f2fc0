"""The journal and state files in `.cyber/`. They are copies of the store, so whatever is deleted is written again."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from adapters.files import write_atomically
from cw_tui.config.paths import OwnFiles
from cw_tui.core.masking.mask import Mask, masked
from cw_tui.engine.output.generated import GeneratedFiles
from cw_tui.store import assignments, history
from cw_tui.store.database import Store
from cw_tui.store.status import Card, Status, read_status

JOURNAL_DELAY = 0.03
STATE_DELAY = 0.5
# Each worker has a state file, and with hundreds of them writing those would keep the engine from its rounds.
STATES_A_SECOND = 50
ROUNDS_IN_STATE = 50
# Some readers split lines at these too.
_LINE_BREAKS = {ord(character): f"\\u{ord(character):04x}" for character in "\u2028\u2029\x85"}


@dataclass
class CopyTarget:
    files: OwnFiles
    max_events: int
    last_event: int = 0
    lines: int = 0
    size: int = -1
    """These three are of the journal, as it was last written."""


class Copies:
    def __init__(
        self, store: Store, run: int, targets: Mapping[str | None, CopyTarget], generated: GeneratedFiles, mask: Mask
    ) -> None:
        """There is a target for the whole run (None), and one for each worker if there are several."""
        self._store = store
        self._run = run
        self._targets = targets
        self._generated = generated
        self._mask = mask
        self._stale_journals = set(targets)
        self._stale_states = set(targets)
        self._state_delay = max(STATE_DELAY, len(targets) / STATES_A_SECOND)
        self._timers: dict[float, asyncio.TimerHandle] = {}
        self.active = False
        """Off until the run has started, so that one that cannot start leaves the last run's files alone."""

    def touch(self, worker: str | None) -> None:
        """Something of this worker, or of the run, has changed."""
        concerned = {None, worker} & self._targets.keys()
        self._stale_journals |= concerned
        self._stale_states |= concerned
        for delay in (JOURNAL_DELAY, self._state_delay):
            if delay not in self._timers:
                self._timers[delay] = asyncio.get_running_loop().call_later(delay, self._when_due, delay)

    def restore(self) -> bool:
        """Returns whether the folder was deleted since the last call."""
        if not self.active:
            return False
        self._generated.restore()
        if not self._targets[None].files.journal.exists():
            for worker in self._targets:
                self.touch(worker)
        return self._generated.take_deletion()

    def flush(self) -> None:
        """The engine's last act."""
        self.close()
        self._stale_journals = set(self._targets)
        self._stale_states = set(self._targets)
        self._write(with_states=True, is_last=True)

    def close(self) -> None:
        for timer in self._timers.values():
            timer.cancel()
        self._timers.clear()

    def _when_due(self, delay: float) -> None:
        del self._timers[delay]
        self._write(with_states=delay == self._state_delay, is_last=False)

    def _write(self, *, with_states: bool, is_last: bool) -> None:
        if not (self.active and self._store.project.root.is_dir()):
            return
        try:
            self._generated.create_folder()
            while self._stale_journals:
                self._write_journal(self._stale_journals.pop(), is_last=is_last)
            if with_states and self._stale_states:
                self._write_states(is_last=is_last)
        except OSError as error:
            self._generated.warn(error)

    def _is_for_one_worker(self, worker: str | None) -> bool:
        return worker is not None or len(self._targets) == 1

    def _write_journal(self, worker: str | None, *, is_last: bool) -> None:
        target = self._targets[worker]
        path = target.files.journal
        keep = target.max_events
        new_events = history.events(self._store, self._run, worker, after=target.last_event, limit=keep)
        slack = 0 if is_last else keep // 10  # or a full journal would be written anew for every event
        is_too_long = target.lines + len(new_events) > keep + slack
        is_intact = path.exists() and not path.is_symlink() and path.stat().st_size == target.size
        if is_intact and not is_too_long:
            with path.open("a", encoding="utf-8", errors="replace") as file:
                file.writelines(map(_line, new_events))
            target.lines += len(new_events)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, map(_line, history.each_event(self._store, self._run, worker, keep)))
            target.lines = min(keep, target.lines + len(new_events))
        if is_too_long and self._is_for_one_worker(worker):
            history.trim_events(self._store, self._run, worker, keep)
        target.size = path.stat().st_size
        if new_events:
            target.last_event = new_events[-1]["id"]

    def _write_states(self, *, is_last: bool) -> None:
        status = read_status(self._store)
        if is_last:
            status["engine"] = {"alive": False, "pid": None}
        while self._stale_states:
            self._write_state(self._stale_states.pop(), status)

    def _write_state(self, worker: str | None, status: Status) -> None:
        state: dict[str, Any] = {"version": 1, **status}
        if self._is_for_one_worker(worker):
            for card in status["agents"]:
                if worker in (None, card["name"]):
                    state |= self._details_of(card)
        path = self._targets[worker].files.state
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.dumps(state, ensure_ascii=False) + "\n")

    def _details_of(self, card: Card) -> dict[str, Any]:
        baseline = assignments.load(self._store, self._run, card["assignment"], "baseline")
        return {
            "adapter": card["adapter"],
            "session": card["session"],
            "agents": [card],
            "contract": masked(baseline["contract"], self._mask) if baseline else None,
            "rounds": history.rounds(self._store, self._run, card["assignment"], ROUNDS_IN_STATE),
        }


def _line(event: history.Event) -> str:
    return json.dumps(event, ensure_ascii=False).translate(_LINE_BREAKS) + "\n"
