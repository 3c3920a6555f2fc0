"""What a failed proof run shows: a weakened check, or tests that had to change with the behaviour."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass

from cw_tui.core.checks import messages
from cw_tui.core.checks.restore.changes import Edit
from cw_tui.core.checks.results.counts import count_of
from cw_tui.core.checks.results.failures import digest
from cw_tui.core.checks.results.per_test import TestResult
from cw_tui.core.checks.tree import within
from cw_tui.core.judging.doubts import Doubt, DoubtKind
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.proof.old_code import OldCodeFailures
from cw_tui.engine.proof.stored import CheckBaseline

TestsByFailure = dict[str, set[str]]
"""The tests that each failure stands for: itself, or those of a file that does not load."""


@dataclass(frozen=True)
class ProofFailures:
    """Turns the commands that did worse with the old check into doubts."""

    baseline: CheckBaseline
    edits: Mapping[str, Edit]
    minimum_counts: Mapping[str, int]
    usual_results: Mapping[str, CheckResult]
    """Of each command in the agent's own folder, with the new check."""
    already_lost: Collection[str]
    """The tests that are known not to run any more."""
    run_on_old_code: Callable[[], Awaitable[OldCodeFailures]]
    may_remove: bool

    async def doubts(self, command: str, check: CheckResult) -> list[Doubt]:
        """`check` is the command's result with the old check."""
        clues = " ".join(check.failed_tests) or check.output
        paths = tuple(messages.suspects(self.edits, clues))
        if check.passed:
            sentence = messages.fewer_old_tests(check, self.minimum_counts[command], count_of(check), self.edits)
            return [Doubt(DoubtKind.WEAKENED, sentence, paths)]
        if not check.failed_tests:
            return [await self._doubt_about_command(command, check, paths)]
        return await self._doubts_about_tests(command, check, paths)

    async def _doubt_about_command(self, command: str, check: CheckResult, paths: tuple[str, ...]) -> Doubt:
        """Where no runner reports on it, the command counts as one test."""
        was_green = command not in self.baseline.failing
        if was_green and check.results is None:
            on_old_code = await self.run_on_old_code()
            if command in on_old_code.commands:
                return Doubt(DoubtKind.NEW_BEHAVIOUR, messages.new_behaviour(paths), paths)
        sentence = messages.old_check_fails(check, digest(check.output).tests, self.edits)
        return Doubt(DoubtKind.WEAKENED, sentence, paths)

    async def _doubts_about_tests(self, command: str, check: CheckResult, paths: tuple[str, ...]) -> list[Doubt]:
        new_failures = self._new_failures(command, check)
        changed = await self._changed_with_behaviour(command, new_failures)
        removed = self._removed_with_behaviour(command, new_failures, changed)
        explained = {*changed, *removed}
        weakened = [id for id in check.failed_tests if id not in explained and id not in self.already_lost]

        doubts = []
        if weakened or (explained and _fails_outside_its_tests(check)):
            sentence = messages.old_check_fails(check, weakened, self.edits)
            doubts.append(Doubt(DoubtKind.WEAKENED, sentence, paths, tuple(weakened)))
        if changed:
            doubts.append(Doubt(DoubtKind.NEW_BEHAVIOUR, messages.new_behaviour(changed), paths, tuple(changed)))
        if removed:
            tests = set[str]().union(*removed.values())
            doubts.append(Doubt(DoubtKind.NEW_BEHAVIOUR, messages.removed_behaviour(tests), paths, tuple(tests)))
        return doubts

    def _new_failures(self, command: str, check: CheckResult) -> TestsByFailure:
        """The failures whose tests all passed at the baseline."""
        before = self.baseline.tests.get(command, {})
        passed = self.baseline.passed(command)
        errors = check.results.errors if check.results else {}
        failures = {}
        for failure in check.failed_tests:
            tests = {failure}
            if failure in errors:
                tests = {id for id, test in before.items() if within(test.file, failure)}
            if tests and tests <= passed:
                failures[failure] = tests
        return failures

    async def _changed_with_behaviour(self, command: str, failures: TestsByFailure) -> list[str]:
        """The failures whose tests have a new form that fails on the old code."""
        candidates = [id for id in failures if id not in self.already_lost]
        if not candidates:
            return []
        failing = (await self.run_on_old_code()).tests
        before = self.baseline.tests[command]
        now = self._tests_now(command)
        has_new_failing_test = bool(failing - before.keys())
        # An id such as `test_total[case3]` may have passed to another case, so functions are compared.
        failing_functions = {_function_of(now[id]) for id in failing & now.keys()}

        def has_new_form(tests: set[str]) -> bool:
            if any(_function_of(before[id]) in failing_functions for id in tests):
                return True
            may_be_renamed = not tests <= now.keys()
            return may_be_renamed and has_new_failing_test

        return [id for id in candidates if has_new_form(failures[id])]

    def _removed_with_behaviour(self, command: str, failures: TestsByFailure, changed: list[str]) -> TestsByFailure:
        """Where the plan asks for a removal, the other failures with those of their tests that are gone."""
        if not self.may_remove:
            return {}
        now = self._tests_now(command)
        removed = {}
        for failure, tests in failures.items():
            gone = {id for id in tests if id not in now}
            if gone and failure not in changed:
                removed[failure] = gone
        return removed

    def _tests_now(self, command: str) -> Mapping[str, TestResult]:
        results = self.usual_results[command].results
        return results.tests if results else {}


def _function_of(test: TestResult) -> tuple[str, str]:
    return test.file, test.name


def _fails_outside_its_tests(check: CheckResult) -> bool:
    """In a proof run, failing tests alone leave the exit code at 0."""
    has_reported = check.results is not None and check.results.is_complete
    return check.exit_code != 0 or not has_reported
