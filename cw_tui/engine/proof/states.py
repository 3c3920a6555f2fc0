"""Loading the states that the guard and the grades compare, and remembering what was learnt about them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from adapters.git.checkpoints import Checkpoints
from cw_tui.core.checks.discover.layout import Role
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.proof.comparison import Comparison
from cw_tui.engine.proof.old_code import Difference, OldCodeRun
from cw_tui.engine.proof.record import CheckBaseline
from cw_tui.engine.proof.sides import Origin, settled
from cw_tui.engine.verify.runner import CheckRunner
from cw_tui.engine.verify.verifier import VerifyRun

# A round asks about the baseline, the run's start and the last tick.
_DIFFERENCES_KEPT = 3


class States:
    def __init__(self, checkpoints: Checkpoints, scratch: Path, runner: CheckRunner) -> None:
        self.checkpoints, self._scratch, self._runner = checkpoints, scratch, runner
        self._origin: tuple[object, Origin] | None = None
        self._differences: list[tuple[object, Difference]] = []

    async def origin(self, baseline: CheckBaseline, commands: Sequence[str]) -> Origin:
        key = baseline.tree, baseline.unversioned, list(commands), baseline.test_files
        if self._origin is None or self._origin[0] != key:
            self._origin = key, await Origin.load(self.checkpoints, *key)
        return self._origin[1]

    async def compare(self, baseline: CheckBaseline, commands: Sequence[str], since: str, run: VerifyRun) -> Comparison:
        """The tree `since` with the one that `run` has left."""
        origin = await self.origin(baseline, commands)
        old = origin.side
        now, changes = await origin.compared_with(run.after)
        if since != baseline.tree:
            old = (await origin.compared_with(since))[0]
            changes = await self.checkpoints.changes(since, run.after)

        def role(path: str) -> Role:
            if path in origin.side.tree:
                return origin.helpers.role(path)
            return origin.layout.role(path, now.tree if path in now.tree else old.tree)

        roles = await settled(lambda: {path: role(path) for path in changes}, origin.side, old, now)
        return Comparison(origin, old, now, changes, roles, run.checks, run.byproducts, self._scratch, self._runner)

    async def difference(self, comparison: Comparison, own_manifests: frozenset[str]) -> Difference:
        key = comparison.identity, own_manifests, [check.source for check in comparison.checks]
        for known, difference in self._differences:
            if known == key:
                return difference
        difference = await OldCodeRun(comparison, own_manifests).run()
        self._differences = [*self._differences, (key, difference)][-_DIFFERENCES_KEPT:]
        return difference

    async def results_before(
        self, baseline: CheckBaseline, commands: Sequence[str], run: VerifyRun
    ) -> tuple[CheckResult, ...]:
        """Of the baseline's files, from a copy. Where a copy does worse than the original, those of `run`."""
        comparison = await self.compare(baseline, commands, baseline.tree, run)
        async with comparison.copy_undoing(comparison.changes) as copy:
            before = tuple([await copy.check(command) for command in commands])
        if all(old.passed or not now.passed for old, now in zip(before, comparison.checks, strict=True)):
            return before
        async with comparison.copy() as copy:
            for check in comparison.checks:
                if (await copy.check(check.source)).passed != check.passed:
                    return run.checks
        return before
