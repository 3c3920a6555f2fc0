"""Making the comparisons that the guard and the grades need, and remembering the costly parts."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from pathlib import Path

from adapters.git.checkpoints import Checkpoints
from cw_tui.core.checks.discover.layout import Role
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.proof.comparison import Comparison
from cw_tui.engine.proof.old_code import OldCodeFailures, OldCodeRun
from cw_tui.engine.proof.snapshots import LoadedBaseline, evaluate_rule
from cw_tui.engine.proof.stored import CheckBaseline
from cw_tui.engine.verify.runner import CheckRunner
from cw_tui.engine.verify.verifier import VerifyRun

# A round asks about the baseline, the run's start and the last tick.
_OLD_CODE_RUNS_KEPT = 3


class Comparer:
    def __init__(self, checkpoints: Checkpoints, scratch: Path, runner: CheckRunner) -> None:
        """`scratch` is the folder for scratch copies."""
        self.checkpoints = checkpoints
        self._scratch = scratch
        self._runner = runner
        self._base: LoadedBaseline | None = None
        self._base_key: object = None
        self._old_code_runs: deque[tuple[object, OldCodeFailures]] = deque(maxlen=_OLD_CODE_RUNS_KEPT)

    async def base(self, baseline: CheckBaseline, commands: Sequence[str]) -> LoadedBaseline:
        key = (baseline.tree, baseline.unversioned, list(commands), baseline.test_files)
        if self._base is None or self._base_key != key:
            self._base = await LoadedBaseline.load(self.checkpoints, *key)
            self._base_key = key
        return self._base

    async def compare(self, baseline: CheckBaseline, commands: Sequence[str], since: str, run: VerifyRun) -> Comparison:
        """Compares the tree `since` with the one that `run` has left."""
        base = await self.base(baseline, commands)
        old = base.snapshot
        now, changes = await base.compared_with(run.after)
        if since != baseline.tree:
            old, _ = await base.compared_with(since)
            changes = await self.checkpoints.changes(since, run.after)

        def role_of(path: str) -> Role:
            if path in base.snapshot.tree:
                return base.roles.role(path)
            return base.layout.role(path, now.tree if path in now.tree else old.tree)

        roles = await evaluate_rule(lambda: {path: role_of(path) for path in changes}, base.snapshot, old, now)
        return Comparison(base, old, now, changes, roles, run.checks, run.byproducts, self._scratch, self._runner)

    async def failures_on_old_code(self, comparison: Comparison, own_manifests: frozenset[str]) -> OldCodeFailures:
        """Raises OSError if no copy can be made."""
        key = (comparison.cache_key, own_manifests)
        for known_key, failures in self._old_code_runs:
            if known_key == key:
                return failures
        failures = await OldCodeRun(comparison, own_manifests).run()
        self._old_code_runs.append((key, failures))
        return failures

    async def results_before(
        self, baseline: CheckBaseline, commands: Sequence[str], run: VerifyRun
    ) -> tuple[CheckResult, ...]:
        """The results on the baseline's files, from a copy. If a copy cannot be trusted, those of `run`."""
        comparison = await self.compare(baseline, commands, baseline.tree, run)
        async with comparison.copy_undoing(comparison.changes) as copy:
            before = tuple([await copy.run(command) for command in commands])
        any_turned_green = any(now.passed and not old.passed for old, now in zip(before, run.checks, strict=True))
        if any_turned_green and not await _copy_gives_same_results(comparison):
            return run.checks
        return before


async def _copy_gives_same_results(comparison: Comparison) -> bool:
    async with comparison.copy() as copy:
        for check in comparison.checks:
            in_copy = await copy.run(check.source)
            if in_copy.passed != check.passed:
                return False
    return True
