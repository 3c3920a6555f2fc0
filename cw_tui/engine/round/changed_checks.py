"""Which parts of the check differ from a baseline's, whether or not a proof was made."""

from __future__ import annotations

from adapters.git.checkpoints import Checkpoints
from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.messages import weakening_edits
from cw_tui.core.checks.restore.changes import AgentWork
from cw_tui.core.checks.restore.decision import plan_restore
from cw_tui.engine.assignment.baseline import Baseline
from cw_tui.engine.proof.snapshots import LoadedBaseline, evaluate_rule


async def changed_checks(checkpoints: Checkpoints, baseline: Baseline, tree: str) -> dict[str, str]:
    """Each path with `A`, `M` or `D`. New tests are left out, and so is what `may_change` allows."""
    standards = baseline.standards
    if not standards.test_guard:
        return {}
    tests = baseline.tests
    commands = baseline.commands(standards)
    origin = await LoadedBaseline.load(checkpoints, tests.tree, tests.unversioned, commands, tests.test_files)
    now, changes = await origin.compared_with(tree)
    may_change = Globs(*standards.may_change)
    found = await evaluate_rule(
        lambda: plan_restore(AgentWork(origin.roles, now.tree, changes), may_change, ()), origin.snapshot, now
    )
    return {path: edit.change for path, edit in weakening_edits(found.edits).items()}
