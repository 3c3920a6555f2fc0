"""Whether a folder holds only what its owner has written or taken over."""

from __future__ import annotations

import os
import re
import time
from pathlib import Path

from adapters.git.index import REPORTS
from adapters.git.repository import ask_git, ask_git_for_list, is_top, top_of
from cw_tui.engine.sandbox.settings import RunSandbox, has_dispatched, sandbox_of
from cw_tui.store import runs
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.status import read_status


async def is_owners_work(project: Project, folder: Path) -> bool:
    return await _is_taken_over(folder, _last_work_in(project, folder))


async def is_owners_task_file(project: Project, folder: Path) -> bool:
    """A backlog's agents never change it, but one that has worked in the folder itself may have."""
    return await _is_taken_over(folder, _last_work_in(project, folder, with_backlogs=False))


async def _is_taken_over(folder: Path, worked_until: float | None) -> bool:
    """The owner takes an agent's work over by committing it. No program can set the times that tell."""
    if worked_until is None:
        return True
    top = top_of(folder)
    if not is_top(top):
        return False
    if await _last_commit_at(top) < int(worked_until):
        return False
    log_of_head = await ask_git(top, "rev-parse", "--git-path", "logs/HEAD")
    status = await ask_git_for_list(top, "status", "-z", "--porcelain", "--no-renames", "--untracked-files=all")
    uncommitted = [top / line[len("XY ") :] for line in status]
    work = [file for file in uncommitted if os.path.lexists(file) and not file.match(REPORTS)]
    return all(_changed_at(file) > worked_until for file in [top / log_of_head, *work])


async def sandbox_of_agents_work(project: Project, folder: Path) -> RunSandbox | None:
    """That of the last run, for as long as the owner has not taken its work over."""
    store = Store.existing(project)
    if store is None:
        return None
    with store:
        run = runs.latest_run(store)
        sandbox = sandbox_of(store, run["id"]) if run else None
    if sandbox and sandbox.checks and not await is_owners_work(project, folder):
        return RunSandbox(sandbox, project)
    return None


async def _last_commit_at(top: Path) -> int:
    """By HEAD's reflog, in which a checkout or a reset takes nothing over."""
    entry = await ask_git(top, "log", "-g", "-1", "--date=unix", "--format=%gd", "--grep-reflog=^commit")
    seconds = re.search(r"\d+", entry or "")
    return int(seconds[0]) if seconds else 0


def _last_work_in(project: Project, folder: Path, *, with_backlogs: bool = True) -> float | None:
    store = Store.existing(project)
    if store is None:
        return None
    ends = []
    with store:
        for run in runs.kept_runs(store):
            if run["mode"] == "backlog" and not with_backlogs:
                continue
            cards = read_status(store, run["id"])["agents"]
            sharing = [card for card in cards if card["cwd"] and _overlap(Path(card["cwd"]), folder)]
            others_may_begin = len(sharing) > 1 and run["ended_at"] is None
            has_rounds = any(card["round"] or card["last_whip"] for card in sharing)
            has_worked = has_rounds and has_dispatched(store, run["id"])
            if has_worked or others_may_begin:
                ends.append(run["ended_at"] or time.time())
    return max(ends, default=None)


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def _changed_at(file: Path) -> float:
    return file.lstat().st_ctime if os.path.lexists(file) else 0
