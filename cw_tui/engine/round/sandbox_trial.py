"""Before a plan's first whip: whether the sandbox keeps any of the owner's tests from passing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from adapters.git.checkpoints import Checkpoints
from cw_tui.core.backlog.failures import named
from cw_tui.core.checks.results.differences import WHOLE_COMMAND
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.units import join_nonempty
from cw_tui.engine.sandbox.authorship import is_owners_work
from cw_tui.engine.sandbox.needs import hint_after
from cw_tui.engine.verify.outside import OutsideTrial, suspects
from cw_tui.engine.verify.runner import CheckRunner
from cw_tui.engine.verify.verifier import VerifyRun


@dataclass
class SandboxTrial:
    runner: CheckRunner
    checkpoints: Checkpoints
    warnings: list[str] = field(default_factory=list)

    async def require_same_outside(self, run: VerifyRun) -> bool:
        """Raises `Problem`. True if `run` is out of date now."""
        sandbox = self.runner.sandbox
        assert sandbox
        files = await self.checkpoints.entries(run.after)
        if not suspects(run.checks, self.runner.known_failures, files):
            return False
        folder = self.checkpoints.root
        sources = [folder, *sandbox.area.sources]
        if not all([await is_owners_work(sandbox.project, source) for source in sources]):
            self.warn_if_suspect(run.checks)
            return False
        trial = OutsideTrial(self.runner, folder, [check.source for check in run.checks])
        has_recovered = await trial.require_same_results(run.checks, files)
        return has_recovered or await self.checkpoints.snapshot() != run.after

    def warn_if_suspect(self, checks: Sequence[CheckResult]) -> None:
        """For results on files that must not run outside."""
        assert self.runner.sandbox
        doubtful = suspects(checks, self.runner.known_failures)
        if not doubtful:
            return
        tests = doubtful - {WHOLE_COMMAND}
        what = f"These tests fail or are skipped: {named(tests, 5)}" if tests else "A verify command fails or skips"
        warning = (
            f"{what}. cw cannot tell whether the sandbox is the cause, since it runs nothing outside it "
            "while the files may hold an agent's work that you have not committed."
        )
        self.warnings = [join_nonempty(" ", warning, hint_after(self.runner.sandbox, self.runner.env, checks))]
