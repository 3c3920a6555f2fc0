"""A worktree holds the project as it was when its run began. The owner may have written more tests since."""

from __future__ import annotations

import filecmp
from pathlib import Path

from cw_tui.core.checks.discover.layout import Layout, Role
from cw_tui.core.checks.discover.survey import survey
from cw_tui.core.stops import Stop
from cw_tui.core.units import listed
from cw_tui.engine.checkpoints.retention import owners_checkout
from cw_tui.engine.worker.post import Ended, Post
from cw_tui.engine.workspace.disk_tree import DiskTree
from cw_tui.store.ledger import in_flight

_NAMED = 4


async def stop_for_newer_checks(post: Post) -> None:
    """Once for each such change, when the owner continues the run. Raises `Ended`."""
    shared, progress = post.shared, post.progress
    known = progress.owners_told or progress.owners_start
    is_continued = shared.request.intent == "run" and not in_flight(shared.store, post.name)
    if not (known and post.settings.worktree and is_continued):
        return
    checkout = owners_checkout(shared.project, post.settings, shared.own_paths + shared.log_paths)
    now = await checkout.snapshot()
    tree = DiskTree(checkout.root, await checkout.entries(now))
    layout = Layout(tree, survey(post.settings.evidence.verify, tree))
    checks = [path for path in await checkout.changes(known, now) if layout.role(path, tree) is not Role.SOURCE]
    if not (lacking := [path for path in checks if _differ(checkout.root / path, post.cwd / path)]):
        return
    progress.owners_told = now
    post.save()
    raise Ended(
        Stop.NEEDS_HUMAN,
        f"The worktree lacks your newer checks: {shared.redact(listed(lacking, _NAMED, ', '))}. "
        "`cw run --fresh` starts from the project as it is now, and keeps the work so far on a branch. "
        "`cw run` goes on without them.",
    )


def _differ(original: Path, copy: Path) -> bool:
    """A check that the owner has deleted makes done no easier."""
    return original.is_file() and not (copy.is_file() and filecmp.cmp(original, copy, shallow=False))
