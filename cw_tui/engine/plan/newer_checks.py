"""A worktree holds the project as it was when its run began. The owner may have written more tests since."""

from __future__ import annotations

import filecmp
from pathlib import Path

from cw_tui.core.checks.discover.layout import Layout, Role
from cw_tui.core.checks.discover.survey import survey
from cw_tui.core.endings import Ended, Scope
from cw_tui.core.masking.mask import Mask
from cw_tui.core.stops import Stop
from cw_tui.core.units import listed
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.checkpoints.snapshots import Snapshots
from cw_tui.engine.workspace.disk_tree import DiskTree
from cw_tui.store import ledger

_FILES_NAMED = 4


async def stop_for_newer_checks(assignment: Assignment, snapshots: Snapshots, mask: Mask) -> None:
    """Once for each such change. Raises `Ended`."""
    progress = assignment.progress
    known = progress.owners_told or progress.owners_start
    if not (known and assignment.settings.worktree) or ledger.open_dispatch(assignment.store, assignment.key):
        return
    checkout = snapshots.owners_checkout()
    now = await checkout.snapshot()
    tree = DiskTree(checkout.root, await checkout.entries(now))
    layout = Layout(tree, survey(assignment.settings.evidence.verify, tree))
    checks = [path for path in await checkout.changes(known, now) if layout.role(path, tree) is not Role.SOURCE]
    lacking = [path for path in checks if _differ(checkout.root / path, snapshots.checkpoints.root / path)]
    if not lacking:
        return
    progress.owners_told = now
    assignment.save()
    raise Ended(
        Scope.ASSIGNMENT,
        Stop.NEEDS_HUMAN,
        f"The worktree lacks your newer checks: {mask(listed(lacking, _FILES_NAMED, ', '))}. "
        "`cw run --fresh` starts from the project as it is now, and keeps the work so far on a branch. "
        "`cw run` continues without them.",
    )


def _differ(original: Path, copy: Path) -> bool:
    """A check that the owner has deleted makes done no easier."""
    if not original.is_file():
        return False
    return not (copy.is_file() and filecmp.cmp(original, copy, shallow=False))
