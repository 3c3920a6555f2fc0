"""A run's first moments: the starting points of shared folders, a start that fails, and the warnings."""

from __future__ import annotations

import contextlib
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from adapters.errors import Problem
from cw_tui.config.warnings import warnings
from cw_tui.core.stops import overall
from cw_tui.engine.run.opening import Opening
from cw_tui.engine.sandbox.settings import unconfined_warnings
from cw_tui.engine.worker.worker import Worker
from cw_tui.store import runs
from cw_tui.store.database import Store


async def take_shared_starts(workers: Sequence[Worker]) -> None:
    """Where agents share files, one's first turn must not be in another's starting point."""
    at_home = [worker for worker in workers if worker.is_supervising and not worker.assignment.settings.worktree]
    homes = Counter(worker.assignment.home for worker in at_home)
    shared = {home for home, count in homes.items() if count > 1}
    for home in homes:
        shared |= homes.keys() & home.parents
    for worker in at_home:
        home = worker.assignment.home
        if not shared.isdisjoint([home, *home.parents]):
            with contextlib.suppress(Problem, OSError):  # its own start reports that
                rounds = await worker.held.rounds()
                await rounds.take_start()


def require_any_started(store: Store, opening: Opening, tried: Sequence[Worker]) -> None:
    """Raises `Problem` if none could connect. A new run that never began leaves no record."""
    failures = [worker.last_ending for worker in tried if worker.last_ending and not worker.has_connected]
    if not failures or len(failures) < len(tried):
        return
    stop = overall(ending.stop for ending in failures)
    if opening.is_new:
        runs.delete_run(store, opening.run)
    else:
        runs.update_run(store, opening.run, stop_reason=stop, ended_at=time.time())
    causes = dict.fromkeys(ending.detail for ending in failures)
    raise Problem("\n".join(causes), exit_code=stop.exit_code)


def start_warnings(opening: Opening, workers: Sequence[Worker]) -> list[str]:
    found = [*opening.warnings, *warnings(opening.loaded)]
    found += unconfined_warnings(opening.loaded.settings.sandbox, is_backlog=opening.mode == "backlog")
    for worker in workers:
        found += worker.warnings
    sharing = None if opening.mode == "backlog" else _first_pair_sharing_a_tree(workers)
    if sharing:
        found.append(
            f"{' and '.join(sharing)} share a tree, so each one's edits pass for the other's progress. "
            "Give them separate folders, or set worktree = true."
        )
    if any(worker.pause.is_on for worker in workers):
        found.append("The run is paused, and sends no whip until `cw resume`.")
    return found


def _first_pair_sharing_a_tree(workers: Sequence[Worker]) -> tuple[str, str] | None:
    folders = {worker.name: Path(worker.assignment.overview.cwd) for worker in workers}
    first_in = {folder: name for name, folder in reversed(folders.items())}
    for name, folder in folders.items():
        for candidate in (folder, *folder.parents):
            other = first_in.get(candidate, name)
            if other != name:
                return other, name
    return None
