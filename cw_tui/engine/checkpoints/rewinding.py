"""`cw rewind`: restoring the files, and telling the owner what was done."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence

from adapters.errors import Problem
from adapters.git.restoring import FileVersions, Restorer, SkipReason
from adapters.text import one_line
from cw_tui.core.units import counted
from cw_tui.engine.assignment.progress import Progress
from cw_tui.engine.assignment.workplace import checkpoints_for
from cw_tui.engine.checkpoints.destinations import Destination, RewindPlan
from cw_tui.engine.checkpoints.retention import Retention
from cw_tui.store import backups
from cw_tui.store.backups import Backup
from cw_tui.store.database import Store

PATHS_LISTED = 1000


async def rewind_files(store: Store, plan: RewindPlan, own_paths: Sequence[str]) -> str:
    """Returns the account for the owner. Raises it as a `Problem` if the owner must move files first."""
    backup_number = backups.next_number(store)
    lines = []
    is_blocked = False
    for destination in plan.destinations:
        result = await _restore(store, plan, destination, own_paths, backup_number)
        lines += _account(destination, result, plan.rewind.goal)
        is_blocked |= SkipReason.BLOCKED in result.left.values()
    if is_blocked:
        lines.append("Move what is in the way, and rewind again.")
    elif plan.undone_backup:
        backups.mark_undone(store, plan.undone_backup)
    has_replaced_files = backups.next_number(store) > backup_number
    if has_replaced_files:
        way_back = f"--backup {backup_number}" if plan.rewind.undo else "--undo"
        lines.append(f"What this replaced is kept: `cw rewind {way_back}` brings it back.")
    if is_blocked:
        raise Problem("\n".join(lines))
    return "\n".join(lines)


async def _restore(
    store: Store, plan: RewindPlan, destination: Destination, own_paths: Sequence[str], backup_number: int
) -> Restorer:
    if not destination.folder.is_dir():
        raise Problem(f"The folder {destination.folder} is gone. Create it, and rewind again.")
    key = destination.assignment
    progress = Progress.load(store, plan.run, key)
    checkpoints = checkpoints_for(store.project, key, destination.folder, [*own_paths, *progress.logs])

    async def back_up(replaced: FileVersions) -> None:
        backup = Backup(
            number=backup_number,
            at=time.time(),
            run=None,
            assignment=key,
            folder=str(destination.folder),
            reason=f"what `cw rewind {plan.rewind.arguments}` replaced",
            can_undo=not plan.rewind.undo,
            tree=await checkpoints.bundle(replaced.ids),
            files=vars(replaced),
        )
        backups.save(store, backup)

    # Ticks that only the plan's copy holds belong to the work that is replaced.
    store.project.handed_out_plan(key).unlink(missing_ok=True)
    restoring = Restorer(checkpoints, back_up)
    if destination.files:
        await restoring.to_files(destination.files)
    else:
        extras = Retention(store, key, checkpoints).extras_of(progress.start, destination.tree)
        await restoring.to_checkpoint(destination.tree, extras)
    return restoring


def _account(destination: Destination, result: Restorer, goal: str) -> list[str]:
    exceptions = f", but for {counted(len(result.left), 'file')}" if result.left else ""
    return [
        f"The files of {destination.assignment} are {goal}{exceptions}.",
        *_section("Restored", result.restored),
        *_section("Removed", result.removed),
        *_section("Not restored", (f"{path} ({why})" for path, why in result.left.items())),
    ]


def _section(title: str, paths: Iterable[str]) -> list[str]:
    lines = [f"  {one_line(path, 1000)}" for path in sorted(paths)]
    if not lines:
        return []
    if len(lines) > PATHS_LISTED:
        lines[PATHS_LISTED:] = [f"  and {len(lines) - PATHS_LISTED} more"]
    return [f"{title}:", *lines]
