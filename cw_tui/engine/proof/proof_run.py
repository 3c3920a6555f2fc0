"""The proof run: the verify commands in a scratch copy, with the old check restored."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from adapters.git.files import EXECUTABLE, PLAIN, File
from cw_tui.core.checks import messages
from cw_tui.core.checks.ecosystems.registry import language_of
from cw_tui.core.checks.restore.changes import Edit, RestorePlan
from cw_tui.core.checks.results.counts import count_of, has_fallen
from cw_tui.core.checks.results.failures import lacks_fixtures, lacks_tests
from cw_tui.core.checks.shell.steps import is_runner_or_coverage_tool, prefix_steps
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.proof.comparison import Comparison
from cw_tui.engine.proof.scratch_copy import ScratchCopy
from cw_tui.engine.verify.flaky import steadied

# With -E, the copy's import path reaches the step but not this program.
_LENIENT_STEP = shlex.join([sys.executable, "-BEPm", "cw_tui.engine.proof.lenient_step"])


@dataclass(frozen=True)
class ProofAttempt:
    """One pass over the commands. Each mapping is by the whole verify command, though only a part of it may run."""

    runs: Mapping[str, CheckResult] = field(default_factory=dict)
    failures: Mapping[str, CheckResult] = field(default_factory=dict)
    """The runs that failed, or ran too few tests."""
    needs_more_tests: bool = False
    """They failed only for lack of tests, as on a coverage threshold."""
    is_cut_short: bool = False
    """Steps after the one that needs more tests may not have run."""
    kept: Collection[str] = ()
    """The files of the check that stayed as the agent left them."""


@dataclass(frozen=True)
class ProofRun:
    comparison: Comparison
    restore_plan: RestorePlan
    minimum_counts: Mapping[str, int]
    """How many tests each command has to run at least."""
    may_be_flaky: Collection[str]

    async def run(self) -> ProofAttempt:
        """Restores the whole check, and then less of it where the old check cannot work without the agent's files.

        Raises OSError if no copy can be made.
        """
        attempt = await self._attempt(kept=set())
        needed = self._files_the_old_check_may_need(attempt)
        if attempt.failures and needed:
            attempt = await self._attempt(kept=needed)
        if attempt.needs_more_tests:
            attempt = await self._attempt_with_more_tests(attempt)
        return attempt

    def edits(self, kept: Collection[str]) -> dict[str, Edit]:
        """What is restored if those files are kept."""
        restored = {path: edit for path, edit in self.restore_plan.edits.items() if path not in kept}
        return self.restore_plan.unsilenced | restored

    async def defect_of_the_copy(self, failures: Mapping[str, CheckResult]) -> str:
        """Before the agent is blamed, its own files have to do as well in a copy as in its folder. Empty if they do."""
        unchecked = set(failures)
        async with self.comparison.copy() as copy:
            for usual in self.comparison.checks:  # an earlier command may build what a later one needs
                command = usual.source
                in_copy = await steadied(partial(copy.run, command), self.comparison.passing)
                if not in_copy.passed:
                    return _with_copy_warnings(messages.fails_in_any_copy(in_copy), copy)
                ran_too_few_tests = command in failures and failures[command].passed
                if ran_too_few_tests and _ran_fewer_tests(in_copy, than=usual):
                    return _with_copy_warnings(messages.runs_fewer_in_any_copy(in_copy), copy)
                unchecked.discard(command)
                if not unchecked:
                    break
        return ""

    def _files_the_old_check_may_need(self, attempt: ProofAttempt) -> set[str]:
        files = set(self.restore_plan.needed)
        if any(lacks_fixtures(check.output) for check in attempt.failures.values()):
            files |= self.restore_plan.fixtures
        return files

    async def _attempt_with_more_tests(self, attempt: ProofAttempt) -> ProofAttempt:
        """The old tests have passed but are too few, so the agent's tests are let in."""
        more_tests = self.restore_plan.more_tests
        if attempt.is_cut_short:  # an old test that has not run yet cannot give way to the agent's version
            more_tests = {path for path in more_tests if self._is_new_test_code(path)}
        if more_tests <= set(attempt.kept):
            return attempt
        # Once the old tests have all run, their number is checked, and the agent's versions may be fewer.
        proof_run = self if attempt.is_cut_short else replace(self, minimum_counts={})
        with_more_tests = await proof_run._attempt(kept={*attempt.kept, *more_tests})
        return replace(with_more_tests, runs=attempt.runs)

    def _is_new_test_code(self, path: str) -> bool:
        return bool(language_of(path)) and self.restore_plan.edits[path] == Edit("A", True)

    async def _attempt(self, kept: Collection[str]) -> ProofAttempt:
        edits = self.edits(kept)
        if not edits:
            return ProofAttempt(kept=kept)
        has_silenced_tests = any(edit.is_test and edit.silencer for edit in edits.values())
        attempt = await self._run_in_copy(edits, lint_separately=has_silenced_tests)
        if not has_silenced_tests and self._may_have_linted_old_tests(attempt, edits):
            attempt = await self._run_in_copy(edits, lint_separately=True)
        return replace(attempt, kept=kept)

    def _may_have_linted_old_tests(self, attempt: ProofAttempt, edits: Mapping[str, Edit]) -> bool:
        """Whether the failure may be that of a linter which ran among the tests, on an old test."""
        mixed_commands = self.comparison.base.layout.survey.lints_inside
        may_be_lint = any(check.exit_code for command, check in attempt.failures.items() if command in mixed_commands)
        has_restored_old_tests = any(edit.is_test and edit.change != "A" for edit in edits.values())
        return may_be_lint and has_restored_old_tests

    async def _run_in_copy(self, edits: Mapping[str, Edit], *, lint_separately: bool) -> ProofAttempt:
        """With `lint_separately`, a command that lints and tests runs whole on new tests, then unlinted on old ones."""
        tests = {path: edit for path, edit in edits.items() if edit.is_test}
        settings = self.restore_plan.unsilenced | {path: edit for path, edit in edits.items() if not edit.is_test}
        test_data = {path: edit for path, edit in tests.items() if not language_of(path)}
        async with self.comparison.copy() as copy:
            # Linters get the old settings but the new tests: tidying a test is often what they ask for.
            copy.workspace.write_files(await self._old_files(settings))
            if settings:
                failures = await self._run_linters(copy, lint_separately=lint_separately)
                if failures:
                    return ProofAttempt(failures=failures)
            copy.workspace.write_files(await self._old_files(tests))
            if lint_separately:
                copy.skip_linters()
            return await self._run_tests(copy, await self._old_files(test_data))

    async def _run_linters(self, copy: ScratchCopy, *, lint_separately: bool) -> dict[str, CheckResult]:
        """The first command that fails, if any."""
        check_survey = self.comparison.base.layout.survey
        for command in self.comparison.commands:
            runs_whole = lint_separately and command in check_survey.lints_inside
            linting_part = command if runs_whole else check_survey.linting[command]
            if not linting_part:
                continue
            check = await copy.run(linting_part)
            if not check.passed:
                return {command: check}
        return {}

    async def _run_tests(self, copy: ScratchCopy, old_test_data: Mapping[str, File | None]) -> ProofAttempt:
        runs = {}
        failures = {}
        lacking_tests = {}
        is_cut_short = False
        for command in self.comparison.commands:
            testing_part = self.comparison.base.layout.survey.testing[command]
            if not testing_part:
                continue
            check = await self._run_with_retries(copy, testing_part, old_test_data)
            if _fails_for_lack_of_tests(check):
                # The new tests may be let in for this, so every other step and command must first pass the old ones.
                lacking_tests[command] = check
                check = await _run_leniently(copy, testing_part, check)
                if _fails_for_lack_of_tests(check):
                    is_cut_short = True
                    continue
            runs[command] = check
            if not check.passed or has_fallen(self.minimum_counts.get(command), count_of(check)):
                failures[command] = check
        if failures:
            return ProofAttempt(runs, failures, is_cut_short=is_cut_short)
        return ProofAttempt(runs, lacking_tests, needs_more_tests=bool(lacking_tests), is_cut_short=is_cut_short)

    async def _run_with_retries(
        self, copy: ScratchCopy, command: str, old_test_data: Mapping[str, File | None]
    ) -> CheckResult:
        async def restore_test_data() -> bool:
            """A test that failed may have rewritten what it expects."""
            copy.workspace.write_files(old_test_data)
            return True

        return await steadied(partial(copy.run, command, keep_going=True), self.may_be_flaky, restore_test_data)

    async def _old_files(self, edits: Mapping[str, Edit]) -> dict[str, File | None]:
        whole_files = await self.comparison.old.read(path for path, edit in edits.items() if edit.text is None)
        files: dict[str, File | None] = {}
        for path, edit in edits.items():
            if edit.text is None:
                files[path] = whole_files.get(path)
            else:
                mode = EXECUTABLE if edit.text.startswith("#!") else PLAIN
                files[path] = File(mode, edit.text.encode(errors="surrogateescape"))
        return files


async def _run_leniently(copy: ScratchCopy, command: str, first_run: CheckResult) -> CheckResult:
    """Runs the command again, past each step that fails only for lack of tests."""
    copy.prefix_steps(_LENIENT_STEP, is_runner_or_coverage_tool)
    check = await copy.run(prefix_steps(_LENIENT_STEP, is_runner_or_coverage_tool, "", command), keep_going=True)
    return replace(check, command=first_run.command, source=command)


def _fails_for_lack_of_tests(check: CheckResult) -> bool:
    has_failing_tests = check.results is not None and not check.results.is_green
    return not check.passed and not has_failing_tests and lacks_tests(check.output)


def _ran_fewer_tests(check: CheckResult, *, than: CheckResult) -> bool:
    usual_count = count_of(than)
    return usual_count is not None and has_fallen(usual_count.ran, count_of(check))


def _with_copy_warnings(sentence: str, copy: ScratchCopy) -> str:
    warnings = [warning.removesuffix(".") for warning in copy.workspace.warnings]
    return ". ".join([sentence, *warnings])
