"""Which parts of the check differ from a baseline's, whether or not a proof was made."""

from __future__ import annotations

from adapters.git.checkpoints import Checkpoints
from cw_tui.core.checks.discover.globs import Globs
from cw_tui.core.checks.messages import weighty
from cw_tui.core.checks.restore.changes import Work
from cw_tui.core.checks.restore.decision import reversal
from cw_tui.engine.assignment.baseline import Baseline
from cw_tui.engine.proof.sides import Origin, settled


async def changed_checks(checkpoints: Checkpoints, baseline: Baseline, tree: str) -> dict[str, str]:
    """Each path with `A`, `M` or `D`. New tests are left out, and so is what `may_change` allows."""
    standards = baseline.standards
    if not standards.test_guard:
        return {}
    tests = baseline.tests
    commands = baseline.commands(standards)
    origin = await Origin.load(checkpoints, tests.tree, tests.unversioned, commands, tests.test_files)
    now, changes = await origin.compared_with(tree)
    may_change = Globs(*standards.may_change)
    found = await settled(lambda: reversal(Work(origin.helpers, now.tree, changes), may_change, ()), origin.side, now)
    return {path: edit.change for path, edit in weighty(found.edits).items()}
