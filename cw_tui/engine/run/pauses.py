"""Following the pause files."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from cw_tui.engine.output.copies import Copies
from cw_tui.engine.worker.worker import Worker
from cw_tui.store.database import Store


def record_pauses(store: Store, workers: Sequence[Worker], copies: Copies) -> None:
    """Records each pause and resume since the last call, and wakes the workers that it concerns."""
    lifted = [worker for worker in workers if worker.pause.was_on and not worker.pause.is_on]
    was_folder_deleted = copies.restore()
    # An agent's `git clean` must not lift the owner's pause.
    if was_folder_deleted and any(worker.card.activity.is_work for worker in workers):
        _pause_again(lifted, is_whole_run=len(lifted) == len(workers))
    changed = [worker for worker in workers if worker.pause.is_on != worker.pause.was_on]
    if not changed:
        return
    with store.transaction(durable=False):
        for worker in changed:
            is_paused = not worker.pause.was_on
            worker.pause.was_on = is_paused
            worker.assignment.journal.note("guard", "Paused." if is_paused else "Resumed.", paused=is_paused)
            worker.wake()


def _pause_again(workers: Sequence[Worker], *, is_whole_run: bool) -> None:
    files = {worker.pause.run_file if is_whole_run else worker.pause.own_file for worker in workers}
    for file in files:
        with contextlib.suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch(exist_ok=False)  # which follows no link that a confined agent has left
